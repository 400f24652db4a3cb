/* Finding a model's files: in a folder, or on the Hugging Face hub through its standard cache. */
#ifndef RIDGE_IO_HUB_H
#define RIDGE_IO_HUB_H

#include <ridge/error.h>
#include <ridge/progress.h>

#include <stdbool.h>

typedef struct ridge_repo ridge_repo;

/* name is a folder or a GGUF file if one exists, and otherwise owner/name or owner/name:FILE.gguf on the hub.
 * All files then come from one commit: the newest, or the cached one if the hub is out of reach. progress
 * must outlive the repo. */
ridge_status ridge_repo_open(ridge_repo **out, const char *name, const ridge_progress *progress,
                             ridge_error *err);
void ridge_repo_free(ridge_repo *repo);

/* The name of its folder or on the hub, for messages. */
const char *ridge_repo_name(const ridge_repo *repo);

/* The GGUF file that was named, within the folder; NULL if none was. */
const char *ridge_repo_gguf(const ridge_repo *repo);

/* Where fetched files are, each under its own name. */
const char *ridge_repo_folder(const ridge_repo *repo);

/* Sees that the folder holds the whole of a file. RIDGE_NOT_FOUND if the model has no such file, or if
 * the cache stands in for the hub and lacks it. */
ridge_status ridge_repo_fetch(ridge_repo *repo, const char *file, ridge_error *err);

/* For files that cannot be done without: while this is on, the hub is asked for what the cache lacks, though
 * it seemed out of reach, and a failure is RIDGE_SYSTEM. HF_HUB_OFFLINE still holds. */
void ridge_repo_insist(ridge_repo *repo, bool on);

/* Makes this commit the one that is used without the hub. Until then an older one keeps that place, so that
 * a failed update leaves a model that works. */
ridge_status ridge_repo_settle(ridge_repo *repo, ridge_error *err);

/* The SHA-256 of a fetched file. It is not read if the cache holds it under the digest it was checked by. */
ridge_status ridge_repo_hash(char hex[65], const ridge_repo *repo, const char *file, ridge_error *err);

#endif
