/* From what a model made of each item to all of a labelling task's scores. */
#ifndef RIDGE_TASKS_MARKS_H
#define RIDGE_TASKS_MARKS_H

#include "harness/tasks/corpus.h"
#include "harness/tasks/f1.h"

typedef enum {
    MARKS_ONE_LABEL,
    MARKS_LABEL_SETS,
    MARKS_ENTITIES,
} mark_kind;

typedef struct {
    mark_kind kind;
    size_t items, labels;
    bool compared; /* with a reference. If not, each mark's `reference` is its `decided`. */
    uint64_t seed;
    /* For slices and flips; or all NULL. */
    const quality_task *task;
    const corpus *texts;
    const char *const *names;
    /* Start these at zero. Marks are added item by item. */
    label_mark *marks;
    size_t count, room;
    bool exhausted; /* memory ran out */
} mark_set;

/* Leaves out a mark that none of the three has. */
void marks_add(mark_set *set, label_mark mark);

/* Fills the scores, and frees the marks. */
ridge_status marks_score(task_scores *scores, mark_set *set, ridge_error *err);

#endif
