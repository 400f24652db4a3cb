/* Multiple-choice questions in a table: a context, two or more choices, and which of them is right. */
#ifndef RIDGE_TASKS_CHOICE_TABLE_H
#define RIDGE_TASKS_CHOICE_TABLE_H

#include "harness/tasks/data_table.h"
#include "harness/tasks/kind.h"

#define MAX_CHOICES 256

typedef struct {
    data_table table;
    size_t first, count;                                    /* the rows of data */
    size_t context, label, choices[MAX_CHOICES], n_choices; /* columns */
    uint32_t *truth;                                        /* for each row of data */
} choice_table;

/* Reads and checks every row, whatever --limit is, since it takes them all to tell how labels are meant.
 * Release the table even after a failure. */
ridge_status choice_table_read(choice_table *out, quality_task *task, const data_text *text,
                               ridge_error *err);
void choice_table_release(choice_table *table);

/* Lists the choices of a row of data, counted from 0, and returns how many it has. */
size_t choice_table_row(const char *choices[MAX_CHOICES], const choice_table *table, size_t item);

#endif
