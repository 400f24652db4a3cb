/* What the options say of generation, for `run` and `bench`: the sampling, the stops and the draft. */
#ifndef RIDGE_MEASURE_GENERATOR_H
#define RIDGE_MEASURE_GENERATOR_H

#include "harness/measure/subject.h"

#include <ridge/chat.h>
#include <ridge/scheduler.h>

typedef struct {
    const run_job *job;
    ridge_sampling sampling;
    int32_t *stops;
    size_t n_stops;
    const char *stop_text; /* ends a reply too; or NULL */
    size_t draft_tokens;   /* 0 without a draft */
    model_subject draft;   /* its source is NULL unless the draft is a model */
    bool draft_has_recipe; /* otherwise it takes the model's */
    char *draft_name;
    ridge_source *draft_source; /* unless it is the model's own */
} generator;

/* Whether any option was given that only generation takes. */
bool generator_is_asked(const run_options *options);

/* Opens and checks the draft, and loads no weights. chat may be NULL. Close it even on failure. */
ridge_status generator_open(generator *out, const run_job *job, const ridge_source *source,
                            const ridge_tokenizer *tokenizer, const ridge_chat *chat, ridge_error *err);
void generator_close(generator *gen);

/* Loads the subject and the draft on a new engine, if they fit in memory with that many sequences' caches and
 * other_bytes more. */
ridge_status generator_load(generator *gen, run_engine *engine, model_subject *subject, size_t context,
                            size_t sequences, double other_bytes, ridge_error *err);

/* The options with the draft added. */
ridge_scheduler_options generator_with_draft(const generator *gen, ridge_scheduler_options options);

ridge_request generator_request(const generator *gen, uint64_t id, const int32_t *prompt, size_t n_prompt,
                                size_t max_tokens);

#endif
