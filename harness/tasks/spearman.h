/* Spearman's rank correlation, with tied values sharing their mean rank, as in SciPy. */
#ifndef RIDGE_TASKS_SPEARMAN_H
#define RIDGE_TASKS_SPEARMAN_H

#include "harness/tasks/task.h"

/* Sets the metric's n and score, and its delta unless reference is NULL, with paired bootstrap intervals. The
 * correlation with a series that is constant is NaN. */
ridge_status spearman_measure(task_metric *metric, const double *truth, const double *values,
                              const double *reference, size_t count, uint64_t seed, ridge_error *err);

#endif
