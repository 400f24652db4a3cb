/* From many rows to one: a sequence's tokens, and an input's chunks. */
#ifndef RIDGE_ENCODE_POOLING_H
#define RIDGE_ENCODE_POOLING_H

#include <ridge/encoder.h>

/* out[width] from rows[count, width], which it must not overlap. */
void ridge_pool_tokens(float *out, const float *rows, size_t count, size_t width,
                       ridge_token_pooling pooling);

/* Scales a row to a length of 1. A row of zeros stays so. */
void ridge_normalize_row(float *row, size_t width);

/* The chunks of one input so far. The caller gives each array output_width zeros. */
typedef struct {
    const ridge_model_info *info;
    ridge_chunk_pooling pooling;
    double *sums, *votes;
    double tokens, chunks;
} ridge_chunk_tally;

/* Adds a chunk's row, in the order of the text. out is the input's row, the same in every call. */
void ridge_chunk_tally_add(ridge_chunk_tally *tally, float *out, const float *row, size_t tokens);

/* Completes out, and empties the tally. */
void ridge_chunk_tally_finish(ridge_chunk_tally *tally, float *out);

#endif
