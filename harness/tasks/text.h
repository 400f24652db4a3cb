/* From the bytes of a data file to text. */
#ifndef RIDGE_TASKS_TEXT_H
#define RIDGE_TASKS_TEXT_H

#include "harness/tasks/notes.h"

#define DATA_MAX_BYTES ((size_t)1 << 30)

/* UTF-8 with no BOM and no NUL but the one after it, whose lines end in LF. */
typedef struct {
    char *chars; /* the caller frees it, even after a failure */
    size_t length;
    const char *path;
    bool had_cr; /* line ends were CRLF or CR */
} data_text;

/* encoding is an iconv name. If it is NULL a BOM decides, and without one the bytes are UTF-8, unless their
 * first non-ASCII character is not: then they are Windows-1252, with a note. A blank file is refused. */
ridge_status text_decode(data_text *out, task_notes *notes, const char *bytes, size_t size, const char *path,
                         const char *encoding, ridge_error *err);

/* Whether two names are the same but for letter case and Unicode form. */
bool text_same_name(const char *a, const char *b);

/* Reads a whole number as people and spreadsheets write it: 1, 1.0, 1,0 or 1E+00. */
bool text_whole_number(size_t *out, const char *text);

/* The precision for "%.*s" that quotes the start of a value in a message without splitting a character. */
int text_excerpt(const char *text);

#endif
