/* Named data sets: files with a pinned source and a known digest. */
#ifndef RIDGE_TASKS_DATASET_H
#define RIDGE_TASKS_DATASET_H

#include <ridge/error.h>
#include <ridge/progress.h>

#include <limits.h>
#include <stddef.h>

typedef struct dataset {
    const char *file;   /* its path in a data folder */
    const char *source; /* on GitHub, as owner/repository/commit/path */
    const char *sha256;
    /* Set if the source has CRLF line ends, to its digest. Every CR is deleted before sha256 is checked. */
    const char *crlf_sha256;
    const char *credit;
    const char *group; /* of all its rows, such as their language; or NULL */
    const struct dataset
        *answers; /* a file with a label for each row, one a line; NULL if rows have theirs */
} dataset;

/* Reads the data set from folder (which may be NULL), or else the cache, or else its source or the mirror in
 * RIDGE_DATA_MIRROR. The caller frees *bytes. path receives where they came from.
 *
 * A wrong file in the folder is RIDGE_INVALID; one in the cache is replaced. A failed download is
 * RIDGE_SYSTEM. */
ridge_status dataset_read(char **bytes, size_t *size, char path[PATH_MAX], const dataset *data,
                          const char *folder, const ridge_progress *progress, ridge_error *err);

#endif
