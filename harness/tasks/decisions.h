/* Metrics of a classifier's decisions. */
#ifndef RIDGE_TASKS_DECISIONS_H
#define RIDGE_TASKS_DECISIONS_H

#include "harness/tasks/marks.h"

/* One or more items. Each array has a label for each, below `labels`, which is at least 2. */
typedef struct {
    const uint32_t *truth, *decided;
    const uint32_t *reference; /* the reference's decisions, or NULL */
    size_t count, labels;
} decision_set;

/* Appends f1_macro and accuracy, and with a reference their deltas, agreement and flipped. */
ridge_status decisions_score(task_scores *scores, const decision_set *set, uint64_t seed, ridge_error *err);

void decisions_mark(mark_set *marks, const decision_set *set);

/* Appends agreement and flipped, given the share of n items that flipped. */
void decisions_add_agreement(task_scores *scores, size_t flipped, size_t n, estimate share);

/* These do not read `labels`. They append the share of right decisions, under a name; and agreement and
 * flipped, if there is a reference. */
void decisions_add_accuracy(task_scores *scores, const char *name, const decision_set *set);
void decisions_add_flips(task_scores *scores, const decision_set *set);

#endif
