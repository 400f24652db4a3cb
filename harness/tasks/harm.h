/* How far each tensor of a splice, taken alone, moves a model's predictions. */
#ifndef RIDGE_TASKS_HARM_H
#define RIDGE_TASKS_HARM_H

#include "harness/tasks/task.h"
#include "models/splice.h"

typedef struct {
    size_t n;            /* the tokens or items that were predicted */
    estimate divergence; /* the mean KL(base || spliced) over the vocabulary or the labels, in nats */
    estimate agreement;  /* the share where both have the same likeliest token or label */
} tensor_harm;

/* Fills out[i] for each tensor, on that many of the task's sequences, which are spread evenly over those that
 * it uses. task_sequence() must give them. progress may be NULL. */
ridge_status harm_measure(tensor_harm *out, ridge_splice *splice, ridge_ctx *ctx, const quality_task *task,
                          size_t samples, const ridge_progress *progress, ridge_error *err);

#endif
