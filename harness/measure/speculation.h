/* `bench --draft`: generation from real text, with the draft and without it, in turns. */
#ifndef RIDGE_MEASURE_SPECULATION_H
#define RIDGE_MEASURE_SPECULATION_H

#include "harness/measure/generator.h"
#include "harness/measure/plan.h"
#include "harness/measure/prompts.h"

typedef struct {
    run_plan *plan;
    generator gen;
    prompt_set prompts;
} speculation;

/* Checks the draft and reads the text, and sets "draft" in the result. Without --draft, it refuses the
 * options that need one. Close it even on failure. */
ridge_status speculation_open(speculation *out, run_plan *plan, ridge_error *err);
void speculation_close(speculation *spec);

/* Adds the rows of every case that decodes. None of the plan's models may be loaded, nor any engine open. */
ridge_status speculation_run(speculation *spec, ridge_error *err);

/* The generation of one repetition's prompts. Decoding is all that follows the first step, which prefills. */
typedef struct {
    double prefill_s, decode_s;
    size_t tokens, turns; /* while decoding: the tokens that were drawn, and the events that had them */
    size_t drafted, accepted;
    uint64_t digest; /* of every sequence's tokens */
} generation_sample;

typedef struct {
    generation_sample plain, drafted;
    double ceiling_tok_s;
} speculation_sample;

/* Rates are means over the samples, the speed-up is the geometric mean of their ratios, and counts are
 * pooled. */
ridge_status speculation_add_rows(run_result *result, json_t *about, const speculation_sample *samples,
                                  size_t count, ridge_error *err);

#endif
