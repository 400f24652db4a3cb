/* A model in some recipes, for the tests that score one. */
#ifndef RIDGE_TESTS_TASKS_LOADED_H
#define RIDGE_TESTS_TASKS_LOADED_H

#include "harness/tasks/task.h"

typedef struct {
    ridge_source *source;
    ridge_ctx *ctx;
    task_subject subject;
    ridge_model *models[2];
    task_runner runners[2]; /* f32, then the other recipe */
} loaded_model;

/* recipe may be NULL. A hub model that cannot be fetched makes the test unavailable. */
loaded_model loaded_open(const char *name, const char *recipe, size_t threads);
void loaded_close(loaded_model *model);

/* The metric, which must be there. */
const task_metric *metric_of(const task_scores *scores, const char *name);

/* With special tokens added. The caller releases them. */
ridge_tokens tokenize(const loaded_model *model, const char *text, size_t length);

/* Runs one sequence in a session of its own. */
void run_alone(float *out, const task_runner *runner, const int32_t *ids, size_t count, size_t outputs);

/* Returns the place of the largest logit. */
size_t log_softmax(double *out, const float *logits, size_t width);

#endif
