/* SHA-256 digests, as 64 lower-case hex digits and a NUL. */
#ifndef RIDGE_IO_SHA256_H
#define RIDGE_IO_SHA256_H

#include <ridge/error.h>

#include <stdbool.h>
#include <stddef.h>

void ridge_sha256(char hex[65], const void *data, size_t bytes);
ridge_status ridge_sha256_file(char hex[65], const char *path, ridge_error *err);

/* The name that Git gives a file, as 40 hex digits: the SHA-1 of "blob SIZE", a NUL and the contents. */
ridge_status ridge_git_hash_file(char hex[41], const char *path, ridge_error *err);

/* Whether text is exactly that many lower-case hex digits. */
bool ridge_is_hex(const char *text, size_t digits);

#endif
