/* A model, loaded and ready to run. Any failure in here fails the test. */
#ifndef RIDGE_TESTS_RIG_H
#define RIDGE_TESTS_RIG_H

#include "tests/support/support.h"

#include <ridge/session.h>

#define RIG_SMOLLM2 "HuggingFaceTB/SmolLM2-135M-Instruct"
#define RIG_DISTILBERT "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

typedef struct {
    ridge_ctx *ctx;
    ridge_source *source;
    ridge_model *model;
    const ridge_model_info *info;
    const ridge_model_stats *stats;
    const char *title; /* for messages: the architecture, the recipe and the instruction set */
} rig;

/* Options need no version, here or below. */
rig rig_open(const char *name, const char *recipe, ridge_ctx_options options);
rig rig_open_seeded(const char *name, const char *recipe, ridge_ctx_options options, uint64_t seed);
void rig_close(rig *r);

/* Downloads a model from the hub. If that cannot be done, the test is unavailable. */
void rig_fetch(const char *name);

ridge_ctx *rig_ctx(ridge_ctx_options options);
ridge_session *rig_session(const rig *r, ridge_session_options options);

/* Walks the instruction sets that this CPU has: start at RIDGE_ISA_SCALAR, and stop at RIDGE_ISA_END. */
ridge_isa rig_next_isa(ridge_isa isa);

/* Seeded token ids, and rows of NaNs. The caller frees them. */
int32_t *rig_tokens(const rig *r, size_t count, uint64_t seed);
float *rig_rows(size_t rows, size_t width);

/* How many output rows a sequence of that length has. */
size_t rig_outputs(const rig *r, size_t n_tokens);

/* Runs a batch of one. */
ridge_status rig_forward(ridge_session *session, float *out, ridge_sequence sequence, ridge_error *err);

/* Every output row of one sequence, from a single call in a new session. The caller frees them. */
float *rig_run(const rig *r, const int32_t *tokens, size_t n_tokens);
float *rig_run_typed(const rig *r, const int32_t *tokens, const int32_t *token_types, size_t n_tokens);

/* The output rows must be finite, and the same bits. how says what was done differently. */
void rig_assert_same(const rig *r, const float *got, const float *expected, size_t rows, const char *how);

#endif
