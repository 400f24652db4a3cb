/* F1 with paired bootstrap intervals, for labels, sets of labels and entities alike. */
#ifndef RIDGE_TASKS_F1_H
#define RIDGE_TASKS_F1_H

#include "harness/tasks/task.h"

/* A label of an item, or an entity in it, and which of the data, the model and the reference have it. */
typedef struct {
    uint32_t item, label;
    uint32_t begin, end; /* an entity's bytes in the item's text */
    bool truth, decided, reference;
} label_mark;

typedef struct {
    const label_mark *marks;
    size_t n_marks, labels;
    /* What is resampled: items, or clusters of them. unit_of gives each item's, or is NULL for the items. */
    const uint32_t *unit_of;
    size_t units;
    uint64_t seed;
} f1_input;

/* Both values are NaN if neither the data nor the model has any of the labels. */
typedef struct {
    estimate score, delta;
    size_t support; /* the true marks */
} f1_figure;

/* The macro F1 is the mean over the labels that occur in the truth or the decisions, as in scikit-learn.
 * by_label may be NULL. */
ridge_status f1_measure(f1_figure *macro, f1_figure *micro, f1_figure *by_label, const f1_input *input,
                        ridge_error *err);

#endif
