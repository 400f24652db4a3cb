/* Lines that tell the reader of a score how its data was understood. */
#ifndef RIDGE_TASKS_NOTES_H
#define RIDGE_TASKS_NOTES_H

#include "harness/tasks/task.h"

typedef struct {
    char lines[TASK_MAX_NOTES][512];
    size_t count;
} task_notes;

/* Each place that calls this does so once at most for a task, so there is always room. */
__attribute__((format(printf, 2, 3))) void task_note(task_notes *notes, const char *format, ...);

#endif
