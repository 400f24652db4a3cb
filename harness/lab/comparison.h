/* What the two halves of `ridge kernels compare` share: the kernels alone, and then in a model. */
#ifndef RIDGE_LAB_COMPARISON_H
#define RIDGE_LAB_COMPARISON_H

#include "harness/lab/duel.h"
#include "harness/report/table.h"
#include "harness/tasks/task.h"

typedef struct {
    run_job *job;
    const ridge_variant *variants[2];
    const ridge_format *formats[2];

    /* With --model. */
    ridge_source *source;
    quality_task *task; /* with --task */
    model_subject subjects[SIDE_END];
    run_engine engines[SIDE_END];
} comparison;

/* Opens the model and the task, and refuses what cannot work, before anything is timed. */
ridge_status comparison_open_model(comparison *c, ridge_error *err);
ridge_status comparison_run_model(comparison *c, ridge_error *err);
void comparison_close_model(comparison *c);

/* The fields that name the pair in a row: B as `variant`, and A as `baseline`. The caller releases them. */
json_t *comparison_fields(const comparison *c, const char *scope);

/* Starts a table of duels, whose first column has that heading. */
void comparison_table(text_table *table, const char *heading, const char *unit);

/* Adds a duel's row to the result, and its cells, after the first, to the table. Times are shown multiplied
 * by scale. Returns the row. */
json_t *comparison_add(const comparison *c, text_table *table, json_t *fields, const duel_outcome *duel,
                       double scale);

#endif
