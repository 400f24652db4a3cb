/* SHA-256 digests, as 64 lower-case hex digits and a NUL. */
#ifndef RIDGE_IO_SHA256_H
#define RIDGE_IO_SHA256_H

#include <ridge/error.h>

#include <stddef.h>

void ridge_sha256(char hex[65], const void *data, size_t bytes);
ridge_status ridge_sha256_file(char hex[65], const char *path, ridge_error *err);

#endif
