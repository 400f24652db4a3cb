/* From a row of logits to a token. */
#ifndef RIDGE_SAMPLING_H
#define RIDGE_SAMPLING_H

#include <ridge/error.h>

#include <stddef.h>
#include <stdint.h>

/* Applied in this order, as Transformers does. Zero is the default of every field but version. */
typedef struct {
    unsigned version;   /* RIDGE_API_VERSION */
    double temperature; /* divides the logits; 0 is greedy, and takes the first of the largest */
    size_t top_k;       /* keeps the k likeliest tokens; 0 keeps all */
    double top_p; /* of those, keeps the fewest that have this share of their probability; 0 keeps all */
    uint64_t seed;
} ridge_sampling;

/* Refuses a version, temperature or top_p that is out of range. The calls below need settings that pass. */
ridge_status ridge_sampling_check(const ridge_sampling *sampling, ridge_error *err);

/* Working memory for rows of up to vocab logits. It carries nothing from call to call. One thread at a time
 * may use it. */
typedef struct ridge_sampler ridge_sampler;

ridge_status ridge_sampler_create(ridge_sampler **out, size_t vocab, ridge_error *err);
void ridge_sampler_free(ridge_sampler *sampler);

/* The tokens that can be drawn are those whose logit is at least this, so ties are kept together. */
float ridge_sampler_cutoff(ridge_sampler *sampler, const float *logits, size_t count,
                           const ridge_sampling *sampling);

/* Draws from the softmax of the kept logits. The noise depends on the seed and the position alone: draws at
 * different positions are independent, and draws from similar rows at one position mostly agree. */
int32_t ridge_sampler_draw(ridge_sampler *sampler, const float *logits, size_t count,
                           const ridge_sampling *sampling, uint64_t position);

#endif
