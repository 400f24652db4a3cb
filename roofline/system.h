/* Reading the small text files of /proc and /sys. A file is named in two parts, folder and name, which are
 * joined with a slash. Whatever is missing or malformed gives false or NaN. */
#ifndef RIDGE_ROOFLINE_SYSTEM_H
#define RIDGE_ROOFLINE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

/* Calls visit with each line, less its newline, until it returns true; and returns whether it did. */
bool ridge_system_scan(const char *folder, const char *name, bool (*visit)(void *arg, char *line), void *arg);

/* The rest of the first line that starts with the word key, after any blanks and colon. An empty key takes
 * the first line. On failure out is left as it was. */
bool ridge_system_text(char *out, size_t size, const char *folder, const char *name, const char *key);

/* The number at the start of that text. */
double ridge_system_number(const char *folder, const char *name, const char *key);

/* Whether a list holds a word, given the characters that separate its items. */
bool ridge_system_lists(const char *list, const char *separators, const char *word);

#endif
