/* Times an encoder on a task's own texts, from their tokens to their answers. */
#ifndef RIDGE_MEASURE_TEXTS_H
#define RIDGE_MEASURE_TEXTS_H

#include "harness/measure/crew.h"

/* Start from a zeroed struct. */
typedef struct {
    run_crew crew;
    ridge_encoder_input *inputs;
    ridge_encoder_answer *answers;
    size_t count, tokens;
    double *seconds; /* for each repetition, of one run through the inputs */
    size_t n_samples;
} text_trial;

/* Takes evenly spaced inputs from all: at least that many if there are so many, and enough tokens to time. */
ridge_status texts_choose(text_trial *trial, const ridge_encoder_input *all, size_t count, size_t least,
                          ridge_error *err);

/* Call it once the inputs are chosen and the crew is open. */
ridge_status texts_warm_up(text_trial *trial, size_t repetitions, ridge_error *err);

/* Adds one sample. Call it at most repetitions times. */
ridge_status texts_repeat(text_trial *trial, ridge_error *err);

/* Adds task_items_s and task_tok_s. */
ridge_status texts_add_rows(run_result *result, json_t *about, const text_trial *trial, const char *task,
                            ridge_error *err);

void texts_close(text_trial *trial);

#endif
