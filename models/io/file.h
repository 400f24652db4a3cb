/* Whole files, in and out. */
#ifndef RIDGE_IO_FILE_H
#define RIDGE_IO_FILE_H

#include <ridge/error.h>

#include <stdio.h>

/* Reads a file or a pipe of at most limit bytes. The caller frees *data, which has a NUL after its *size
 * bytes. A missing file is RIDGE_NOT_FOUND. */
ridge_status ridge_file_read(char **data, size_t *size, const char *path, size_t limit, ridge_error *err);

/* A file that appears at its path only once it is whole. A device or a pipe is written to directly. */
typedef struct {
    FILE *stream;
    char *path, *temporary;
} ridge_output;

ridge_status ridge_output_open(ridge_output *out, const char *path, ridge_error *err);

/* Puts the file in place, and reports any write that failed. Either call releases the output; abandoning a
 * zeroed or committed one does nothing. */
ridge_status ridge_output_commit(ridge_output *output, ridge_error *err);
void ridge_output_abandon(ridge_output *output);

#endif
