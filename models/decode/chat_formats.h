/* The chat formats, and how a template is known to be one of them. */
#ifndef RIDGE_DECODE_CHAT_FORMATS_H
#define RIDGE_DECODE_CHAT_FORMATS_H

#include <stdbool.h>

typedef enum {
    RIDGE_TRIM_NOTHING,
    RIDGE_TRIM_EACH,   /* white space is taken from both ends of each message */
    RIDGE_TRIM_JOINED, /* and here from the ends of all that is between head and tail */
} ridge_chat_trim;

/* A prompt is: the BOS if the template names it, head, [system_open, system, system_close], user_open, the
 * user's message, tail. */
typedef struct {
    const char *marks[3]; /* all of these are in the squeezed template */
    const char *unless;   /* and this is not */
    const char *head;
    const char *system_open, *system_close; /* NULL if the format has no system message */
    const char *user_open, *tail;
    const char *end; /* see ridge_chat_end() */
    ridge_chat_trim trim;
    bool always_system; /* an empty one if none is given */
    bool single_breaks; /* the user's CRLF becomes LF, and then each pair of LF becomes one */
} ridge_chat_format;

/* Writes a template in one spelling, however it was laid out: no comments, no white space or hyphens outside
 * strings, and strings in single quotes with their escapes undone. out has room for as much as source. */
void ridge_chat_squeeze(char *out, const char *source);

/* NULL if the squeezed template is of no known format. */
const ridge_chat_format *ridge_chat_recognize(const char *squeezed);

#endif
