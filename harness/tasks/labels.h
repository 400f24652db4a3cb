/* Matching the labels of a file, or of another model, with a classifier's. */
#ifndef RIDGE_TASKS_LABELS_H
#define RIDGE_TASKS_LABELS_H

#include "harness/tasks/task.h"

typedef enum {
    LABEL_UNKNOWN,
    LABEL_BY_NAME,
    LABEL_BY_POSITION,
} label_match;

/* text is one of the model's names in any letter case, or a position from 0. If any name is itself a number,
 * numbers are never positions. */
label_match label_find(uint32_t *out, const ridge_model_info *model, const char *text);

/* Sets out[i] to the model's label for each of count classes: by name if it has them all, and otherwise by
 * position, if there are as many and either side has only placeholders such as LABEL_0. */
label_match labels_align(uint32_t *out, const ridge_model_info *model, const char *const *classes,
                         size_t count);

/* The first of the largest. */
size_t labels_best(const float *logits, size_t count);

/* "0 = NEGATIVE, 1 = POSITIVE", for messages. */
void labels_describe(char *out, size_t size, const ridge_model_info *model);

#endif
