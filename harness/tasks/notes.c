#include "harness/tasks/notes.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

void task_note(task_notes *notes, const char *format, ...)
{
    assert(notes->count < TASK_MAX_NOTES);
    va_list args;
    va_start(args, format);
    vsnprintf(notes->lines[notes->count++], sizeof notes->lines[0], format, args);
    va_end(args);
}
