/* How likely a decoder finds each continuation of each question. */
#ifndef RIDGE_TASKS_LIKELIHOOD_H
#define RIDGE_TASKS_LIKELIHOOD_H

#include "harness/tasks/questions.h"

typedef struct {
    double loss; /* the sum of -log p over its tokens */
    bool greedy; /* each of them was the likeliest */
} likelihood;

/* *out gets one for each of the set's continuations: the same bits as if each were run alone after its
 * context. The caller frees it, even after a failure. */
ridge_status likelihoods_measure(likelihood **out, const task_run *run, const question_set *set,
                                 ridge_error *err);

/* The first of count with the least loss, each divided by its size unless sizes is NULL. */
uint32_t likelihoods_best(const likelihood *options, const size_t *sizes, size_t count);

#endif
