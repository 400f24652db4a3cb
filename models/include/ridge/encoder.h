/* Texts through an encoder: cut into chunks, packed without padding, shared among workers, and pooled.
 *
 * Without caches, an input's answer is the same bits whatever the batch, the workers and the other inputs. */
#ifndef RIDGE_ENCODER_H
#define RIDGE_ENCODER_H

#include <ridge/model.h>

/* How the last hidden states of a sequence, special tokens included, become one row. */
typedef enum {
    RIDGE_TOKENS_MEAN,
    RIDGE_TOKENS_FIRST,
    RIDGE_TOKENS_LAST,
    RIDGE_TOKENS_MAX,
    RIDGE_TOKENS_SQRT,     /* their sum over the root of their count */
    RIDGE_TOKENS_WEIGHTED, /* their mean, with weights 1, 2, 3, ... */
    RIDGE_TOKENS_END,
} ridge_token_pooling;

typedef struct {
    ridge_token_pooling pooling;
    bool normalize; /* to a length of 1 */
} ridge_embedding_style;

/* What the model's sentence-transformers files ask for; without them, or for a model with a head, the mean.
 * A module or a setting that cannot be followed is refused by name. */
ridge_status ridge_source_embedding(ridge_embedding_style *out, const ridge_source *source, ridge_error *err);

/* How the rows of an input's chunks become one. An input of one chunk keeps its row. */
typedef enum {
    RIDGE_CHUNKS_MEAN, /* weighted by their tokens */
    RIDGE_CHUNKS_MAX,  /* column by column */
    RIDGE_CHUNKS_VOTE, /* logits whose scores are the labels' shares of the votes; the mean breaks a tie */
    RIDGE_CHUNKS_END,
} ridge_chunk_pooling;

/* "mean", "max" or "vote". */
const char *ridge_chunk_pooling_name(ridge_chunk_pooling pooling);

#define RIDGE_DEFAULT_SIMILARITY 0.95

/* Two caches of earlier answers, each off unless it is given bytes. When one is full, what has gone unused
 * the longest leaves. What they do depends on the order of the inputs alone, not on calls, batches or
 * workers. */
typedef struct {
    size_t exact_bytes; /* for inputs with the same tokens; it changes no answer */
    /* For inputs whose mean token embeddings are near: `similarity` is about the share of tokens that they
     * must have in common. It is blind to the order of words, and may change answers. Not for taggers. */
    size_t similar_bytes;
    double similarity;
} ridge_reuse_options;

/* Zero is the default of every field but version. What is pointed to must outlive the encoder. */
typedef struct {
    unsigned version; /* RIDGE_API_VERSION */
    size_t batch;     /* the sequences that a worker takes at once; default: as many as fill 512 tokens */
    /* The most tokens in a sequence, special ones included. By default nothing is cut, and an input past the
     * model's context is refused. Of a pair, the longer text is cut, and each chunk has all of the other. */
    size_t chunk;
    size_t overlap; /* the tokens that a chunk shares with the one before */
    ridge_chunk_pooling pooling;
    ridge_embedding_style embedding; /* for a model with no head */
    const struct ridge_cascade *cascade;
    ridge_reuse_options reuse;
    /* Called once on each worker's thread before ridge_encoder_create() returns, to pin it. That thread is
     * thread 0 of the worker's context. Worker 0 is the caller. */
    void (*worker_start)(void *user, size_t worker);
    void *worker_user;
} ridge_encoder_options;

/* Tokenized without special tokens. */
typedef struct {
    const ridge_tokens *text;
    const ridge_tokens *pair; /* the second text of a pair, or NULL */
} ridge_encoder_input;

typedef enum {
    RIDGE_HIT_NONE,
    RIDGE_HIT_EXACT,
    RIDGE_HIT_SIMILAR,
} ridge_cache_hit;

typedef struct {
    /* [rows, output_width]: a classifier's logits or values, an embedding, or a tagger's logits for each
     * token of the text. They are the encoder's, and the caller's to read or overwrite until its next call.
     */
    float *values;
    size_t rows;
    size_t chunks;
    size_t layers; /* after how many it left, in its deepest chunk: all of the model's, without a cascade */
    ridge_cache_hit hit; /* a hit has no chunks and no layers */
} ridge_encoder_answer;

/* One thread at a time may use an encoder. */
typedef struct ridge_encoder ridge_encoder;

/* Each of the workers has a context of its own. They, the model and the tokenizer must outlive the encoder.
 */
ridge_status ridge_encoder_create(ridge_encoder **out, ridge_ctx *const *contexts, size_t workers,
                                  const ridge_model *model, const ridge_tokenizer *tokenizer,
                                  const ridge_encoder_options *options, ridge_error *err);
void ridge_encoder_free(ridge_encoder *encoder);

/* Refuses what an encoder would, with no weights loaded: the options, and the input unless it is NULL. */
ridge_status ridge_encoder_check(const ridge_model_info *info, const ridge_tokenizer *tokenizer,
                                 const ridge_encoder_options *options, const ridge_encoder_input *input,
                                 ridge_error *err);

/* Sets answers[i] for each of count inputs. Memory besides the answers does not grow with their number or
 * length. Workers wait for each other at the end of a call, so give it many batches for each. */
ridge_status ridge_encode(ridge_encoder *encoder, ridge_encoder_answer *answers,
                          const ridge_encoder_input *inputs, size_t count, ridge_error *err);

/* Empties the caches of answers. */
void ridge_encoder_forget(ridge_encoder *encoder);

#endif
