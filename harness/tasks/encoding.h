/* A corpus as the inputs of an encoder, and a runner's way through them. */
#ifndef RIDGE_TASKS_ENCODING_H
#define RIDGE_TASKS_ENCODING_H

#include "harness/tasks/corpus.h"

typedef struct task_side task_side;
typedef struct task_run task_run;

/* Start from a zeroed struct. */
typedef struct {
    const corpus *texts;
    ridge_encoder_input *inputs;
    size_t count, per_row;
    ridge_tokens *tokens; /* what the inputs point to */
    size_t n_tokens;
    size_t too_long; /* inputs that are past the model's context */
    ridge_embedding_style embedding;
} encoder_inputs;

/* Sets the inputs of a side that is not a decoder. The texts of a pair are two inputs for a model with no
 * head, and otherwise one. The corpus must outlive them. */
ridge_status encoding_prepare(task_side *side, quality_task *task, const corpus *texts, ridge_error *err);
void encoding_release(encoder_inputs *inputs);

/* Is given the answers to one row's inputs, all of them finite. */
typedef void answer_handler(const task_run *run, size_t row, const ridge_encoder_answer *answers);

ridge_status encoding_run(const task_run *run, answer_handler *handle, ridge_error *err);

#endif
