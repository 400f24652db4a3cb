/* Running a model. A session holds all that changes: activations, and a decoder's KV cache.
 *
 * For one recipe and set of variants, a token's outputs are the same bits whatever else is in the batch,
 * however its sequence was cut into calls, and on any number of threads. */
#ifndef RIDGE_SESSION_H
#define RIDGE_SESSION_H

#include <ridge/model.h>

typedef struct ridge_session ridge_session;

typedef struct {
    unsigned version; /* RIDGE_API_VERSION */
    size_t context;   /* the most tokens in one sequence; required, and at most the model's */
    size_t slots;     /* decoders: sequences cached at once; default 1 */
    /* Tokens in one pass through the layers; larger batches take several. The default is 512, and for an
     * encoder it is never less than context. */
    size_t pass_tokens;
} ridge_session_options;

/* Allocates the activations and the KV cache. The context's scratch memory grows to fit the largest pass so
 * far, so decoding allocates nothing. The context and the model must outlive the session. */
ridge_status ridge_session_create(ridge_session **out, ridge_ctx *ctx, const ridge_model *model,
                                  const ridge_session_options *options, ridge_error *err);
void ridge_session_free(ridge_session *session);

typedef struct {
    const int32_t *tokens;
    size_t n_tokens;
    /* Decoders: the cache to use, and the position of tokens[0] in it. A position before the end of what is
     * cached cuts the rest off, so 0 starts anew. A dry run may start anywhere. Encoders leave both 0. */
    size_t slot, position;
    /* Output rows are wanted for the last n_outputs tokens. A classifier has one row: 0 or 1. */
    size_t n_outputs;
    /* [n_tokens, width], needed only with a range of layers: read if the range starts after the first layer,
     * and written, in place of outputs, if it ends before the last. */
    float *hidden;
    /* For each token, which text of a pair it is from. NULL means all 0. A model without type embeddings does
     * not use them. */
    const int32_t *token_types;
} ridge_sequence;

typedef struct {
    const ridge_sequence *sequences; /* of any lengths; each slot at most once */
    size_t n_sequences;
    size_t first_layer, end_layer; /* [first, end); an end of 0 means all */
} ridge_batch;

/* Runs the batch. out receives the wanted rows of every sequence in order, output_width floats each; it may
 * be NULL if there are none, or in a dry run. A batch that is refused leaves the cache as it was. */
ridge_status ridge_forward(ridge_session *session, float *out, const ridge_batch *batch, ridge_error *err);

/* Makes slot `to` a copy of the first length tokens of slot `from`. They share pages until one writes. */
ridge_status ridge_session_fork(ridge_session *session, size_t to, size_t from, size_t length,
                                ridge_error *err);

/* The tokens cached in a slot. */
size_t ridge_session_length(const ridge_session *session, size_t slot);

/* The memory of the KV cache's pool of pages: an equal part for each layer, in order. */
ridge_span ridge_session_cache(const ridge_session *session);

#endif
