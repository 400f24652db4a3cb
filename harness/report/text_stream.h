/* Text that arrives in pieces, written as whole UTF-8 characters. */
#ifndef RIDGE_REPORT_TEXT_STREAM_H
#define RIDGE_REPORT_TEXT_STREAM_H

#include <stdio.h>

/* Set stream, and zero the rest. */
typedef struct {
    FILE *stream;
    char held[4]; /* the start of a character */
    size_t n_held;
} text_stream;

/* Writes the characters that these bytes complete. What can be no character becomes U+FFFD. A terminal gets
 * no control characters but newline and tab. */
void text_stream_write(text_stream *text, const char *bytes, size_t length);

/* A character that is still incomplete becomes U+FFFD. */
void text_stream_finish(text_stream *text);

#endif
