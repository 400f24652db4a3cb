/* Labelled texts, read from a table and made ready for a classifier or a decoder. */
#ifndef RIDGE_TASKS_EXAMPLES_H
#define RIDGE_TASKS_EXAMPLES_H

#include "harness/tasks/label_words.h"
#include "harness/tasks/questions.h"

typedef struct {
    size_t count;
    uint32_t *truth;
    bool *true_sets; /* [count, labels] in place of that, for a multi-label model */
    corpus texts;
    label_words words; /* a decoder's outputs */
    /* For each side: the model, with a decoder's labels filled in as if it were a classifier; the candidates'
     * label for each of its outputs; and a decoder's prompts. */
    ridge_model_info infos[TASK_MAX_SIDES];
    uint32_t *labels[TASK_MAX_SIDES];
    question_set prompts[TASK_MAX_SIDES];
    ridge_tokens *sequences; /* for task_sequence(), or NULL */
} example_set;

/* A task_protocol's prepare and release, for a state that is an example_set. */
ridge_status examples_prepare(quality_task *task, const data_text *text, ridge_error *err);
void examples_release(void *memory);

#endif
