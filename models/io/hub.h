/* Finding a model's files: in a folder, or on the Hugging Face hub through its standard cache. */
#ifndef RIDGE_IO_HUB_H
#define RIDGE_IO_HUB_H

#include <ridge/error.h>
#include <ridge/progress.h>

typedef struct ridge_repo ridge_repo;

/* name is a folder if one exists, and otherwise owner/name on the hub. progress must outlive the repo. */
ridge_status ridge_repo_open(ridge_repo **out, const char *name, const ridge_progress *progress,
                             ridge_error *err);
void ridge_repo_free(ridge_repo *repo);

/* Where fetched files are, each under its own name. */
const char *ridge_repo_folder(const ridge_repo *repo);

/* Sees that the folder holds the whole of a file. RIDGE_NOT_FOUND if the model has no such file. */
ridge_status ridge_repo_fetch(ridge_repo *repo, const char *file, ridge_error *err);

#endif
