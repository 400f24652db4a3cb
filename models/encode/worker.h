/* A worker takes a batch of chunks from their tokens to their rows, on a context and session of its own. */
#ifndef RIDGE_ENCODE_WORKER_H
#define RIDGE_ENCODE_WORKER_H

#include <ridge/session.h>

#include "models/encode/chunks.h"

/* The tokens of a batch whose size was not set. */
#define RIDGE_BATCH_TOKENS 512

/* A batch of more tokens goes through the layers in several passes. */
#define RIDGE_MOST_PASS_TOKENS 16384

/* One chunk to run. */
typedef struct {
    const ridge_encoder_input *input;
    ridge_encoder_answer *answer; /* the input's */
    ridge_chunk chunk;
    float *out;    /* for its row, or a tagger's rows of the chunk's own tokens */
    size_t layers; /* set to how many it went through */
} ridge_chunk_job;

/* The owner sets the first group of fields, and zeroes the rest. Memory grows to fit the largest batch. */
typedef struct {
    ridge_ctx *ctx;
    const ridge_model *model;
    const ridge_cutter *cutter;
    size_t lead; /* special tokens before a text */
    ridge_error failure;

    ridge_session *session;
    size_t context, tokens; /* the longest sequence, and the tokens of a batch, that there is room for */
    ridge_tokens wrapped;
    int32_t *ids, *types;
    ridge_sequence *sequences;
    size_t *layers;
    float *rows;
} ridge_worker;

ridge_status ridge_worker_run(ridge_worker *worker, ridge_chunk_job *jobs, size_t count, ridge_error *err);
void ridge_worker_release(ridge_worker *worker);

#endif
