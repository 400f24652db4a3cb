/* The two caches in front of an encoder: see ridge_reuse_options.
 *
 * Inputs are looked up one by one, in order, before any of them runs. One that misses takes its place at
 * once, and its answer follows when the model has run. So the hits are those of answering one input at a
 * time, however the inputs are cut into calls, batches and workers. */
#ifndef RIDGE_ENCODE_ANSWER_CACHE_H
#define RIDGE_ENCODE_ANSWER_CACHE_H

#include <ridge/encoder.h>

typedef struct ridge_answer_cache ridge_answer_cache;

ridge_status ridge_answer_cache_check(const ridge_model_info *info, const ridge_reuse_options *options,
                                      ridge_error *err);

/* *out is NULL if the options ask for neither cache. The context and the model must outlive it. */
ridge_status ridge_answer_cache_create(ridge_answer_cache **out, ridge_ctx *ctx, const ridge_model *model,
                                       const ridge_reuse_options *options, ridge_error *err);
void ridge_answer_cache_free(ridge_answer_cache *cache);

/* Sets `hit` in answers that have their rows. Then run the misses and call ridge_answer_cache_settle(); or,
 * if this or they fail, ridge_answer_cache_clear(). */
ridge_status ridge_answer_cache_look_up(ridge_answer_cache *cache, ridge_encoder_answer *answers,
                                        const ridge_encoder_input *inputs, size_t count, ridge_error *err);

/* Completes the values of the hits, and keeps those of the misses. */
void ridge_answer_cache_settle(ridge_answer_cache *cache, ridge_encoder_answer *answers, size_t count);

void ridge_answer_cache_clear(ridge_answer_cache *cache);

#endif
