#include "models/io/note.h"

#include <ridge/error.h>

#include <stdarg.h>
#include <stdio.h>

void ridge_note(const ridge_progress *progress, const char *format, ...)
{
    if (!progress || !progress->note)
        return;
    ridge_error line;
    va_list args;
    va_start(args, format);
    vsnprintf(line.message, sizeof line.message, format, args);
    va_end(args);
    ridge_error_set(&line, RIDGE_OK, "%s", line.message); /* which replaces control characters */
    progress->note(progress->user, line.message);
}
