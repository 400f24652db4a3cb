/* Labelled texts, read from a table and made ready for a classifier. */
#ifndef RIDGE_TASKS_EXAMPLES_H
#define RIDGE_TASKS_EXAMPLES_H

#include "harness/tasks/kind.h"

/* The items as one model sees them. Item i is ids[starts[i]] up to ids[starts[i + 1]]. */
typedef struct {
    int32_t *ids;
    size_t *starts;
    size_t room, longest;
    uint32_t *labels; /* the candidates' label for each of this model's outputs */
} model_inputs;

typedef struct {
    size_t count;
    uint32_t *truth;
    size_t *lines;
    model_inputs model, reference; /* the second only if the reference is another model */
} example_set;

/* A task_protocol's prepare and release, for a state that is an example_set. */
ridge_status examples_prepare(quality_task *task, const data_text *text, ridge_error *err);
void examples_release(void *memory);

#endif
