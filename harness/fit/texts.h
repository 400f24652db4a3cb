/* A job's texts, tokenized and checked against an encoder. */
#ifndef RIDGE_FIT_TEXTS_H
#define RIDGE_FIT_TEXTS_H

#include "harness/measure/job.h"
#include "harness/tasks/corpus.h"
#include "models/encode/chunks.h"

typedef struct {
    corpus data;
    ridge_encoder_input *inputs; /* one for each row, and then for each splice */
    ridge_tokens *tokens;        /* what they point to */
    ridge_tokens *splices;
    size_t n_splices;
} text_set;

/* Reads --task or --data, and describes it in the result. split is for a named data set without --split.
 * Release the set even on failure. */
ridge_status text_set_read(text_set *out, const run_job *job, const char *split, corpus_form form,
                           const ridge_cutter *cutter, ridge_error *err);
void text_set_release(text_set *texts);

/* For each row that is not held out, adds that many inputs: a piece of it, then a piece of another such. */
ridge_status text_set_splice(text_set *texts, size_t times, const bool *held_out, uint64_t seed,
                             const ridge_cutter *cutter, ridge_error *err);

/* A new array with the model's label for each row. NULL, with a warning unless the rows have no labels, if
 * the model does not know them all. */
ridge_status text_set_truth(uint32_t **out, const text_set *texts, const ridge_model_info *model,
                            run_result *result, ridge_error *err);

#endif
