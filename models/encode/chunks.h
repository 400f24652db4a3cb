/* Cutting an input into the sequences that the model sees. */
#ifndef RIDGE_ENCODE_CHUNKS_H
#define RIDGE_ENCODE_CHUNKS_H

#include <ridge/encoder.h>

/* All ranges are of the tokens of the text that is cut. */
typedef struct {
    size_t begin, end;
    size_t own_begin, own_end; /* those that it speaks for: an overlap is split in the middle */
    size_t n_tokens;           /* of the whole sequence */
    size_t next;               /* where the next chunk begins */
    bool last;
} ridge_chunk;

typedef struct {
    const ridge_model_info *info;
    const ridge_tokenizer *tokenizer;
    const ridge_encoder_options *options;
} ridge_cutter;

/* The chunk after previous, or the first if that is NULL, of an input that ridge_encoder_check() accepts. */
ridge_chunk ridge_chunk_next(const ridge_cutter *cutter, const ridge_encoder_input *input,
                             const ridge_chunk *previous);

/* The chunk's sequence, with special tokens. types has room for chunk->n_tokens. */
ridge_status ridge_chunk_wrap(ridge_tokens *out, int32_t *types, const ridge_tokenizer *tokenizer,
                              const ridge_encoder_input *input, const ridge_chunk *chunk, ridge_error *err);

/* How many special tokens the template puts before a single text. */
ridge_status ridge_chunk_lead(size_t *out, const ridge_tokenizer *tokenizer, ridge_error *err);

#endif
