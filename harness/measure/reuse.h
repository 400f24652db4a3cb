/* What the caches of answers did. */
#ifndef RIDGE_MEASURE_REUSE_H
#define RIDGE_MEASURE_REUSE_H

#include "harness/tasks/task.h"

typedef struct {
    size_t inputs, exact, similar;
    size_t changed; /* known only where the hits were also run */
} reuse_tally;

static inline bool reuse_is_asked(const run_options *options)
{
    return options->reuse_exact || options->reuse_similar || options->similarity.is_set;
}

/* Names the caches that are on, among a row's fields. */
void reuse_describe(json_t *about, const ridge_reuse_options *reuse);

void reuse_count(reuse_tally *tally, const ridge_encoder_answer *answer);

/* One line, for a run that did not check its hits. */
void reuse_print_tally(FILE *stream, const reuse_tally *tally);

/* Runs the task's inputs in order through empty caches, and every hit also without them. An answer has
 * changed if its labels have, or where the model has no labels to choose among, if any of its values has. */
ridge_status reuse_measure(reuse_tally *out, const quality_task *task, const task_runner *runner,
                           ridge_error *err);

void reuse_add_rows(run_result *result, json_t *about, const quality_task *task, const reuse_tally *tally);

/* A line for each case that has those rows. */
void reuse_print_cases(FILE *stream, const run_result *result);

#endif
