/* Fetching one file whose digest is known, so that it appears whole or not at all. */
#ifndef RIDGE_IO_DOWNLOAD_H
#define RIDGE_IO_DOWNLOAD_H

#include "models/io/http.h"

typedef struct {
    ridge_request request; /* only url is required */
    const char *digest;    /* in lower-case hex: a SHA-256, or the 40 digits of a Git blob's SHA-1 */
    uint64_t size;         /* 0 if unknown; one of digest and size is required */
    const char *lock;      /* the file to lock against other processes; NULL for PATH.lock */
} ridge_download;

/* Sees that path holds the file, making its folders. A file that is already there is taken to be whole.
 *
 * Bytes gather in PATH.incomplete, from which a later attempt or a later run resumes, and which is renamed
 * once its size and digest are right. Every failure of the network, the server (a 404 too), the digest or
 * the disk is RIDGE_SYSTEM. */
ridge_status ridge_download_file(const char *path, const ridge_download *download, ridge_error *err);

#endif
