/* What the scalar variants share: one row at a time, as the formula reads. */
#ifndef RIDGE_ATTENTION_SCALAR_H
#define RIDGE_ATTENTION_SCALAR_H

#include "kernels/attention/layout.h"

#include <math.h>
#include <string.h>

/* Appends to a cache of 16-bit floats, saturating at `largest`. */
RIDGE_INLINE void append_halves(uint16_t *page, size_t slot, const float *k, const float *v, size_t head_dim,
                                uint16_t (*narrow)(float), float largest)
{
    for (size_t i = 0, padded = ridge_padded_dim(head_dim); i < head_dim; i++) {
        page[ridge_key_at(slot, i, padded)] = narrow(fabsf(k[i]) > largest ? copysignf(largest, k[i]) : k[i]);
        page[ridge_value_at(slot, i, padded)] =
            narrow(fabsf(v[i]) > largest ? copysignf(largest, v[i]) : v[i]);
    }
}

/* Element i of a slot's key or value. */
typedef float element_reader(const char *page, ridge_side side, size_t slot, size_t i, size_t head_dim);

RIDGE_INLINE void attend_row(const ridge_attention_tile *tile, element_reader *element)
{
    const size_t padded = ridge_padded_dim(tile->head_dim), begin = tile->visible->begin,
                 end = tile->visible->end;
    float scores[RIDGE_KEY_TILE], max = -INFINITY, sum = 0;
    for (size_t key = begin; key < end; key++) {
        float score = 0;
        for (size_t i = 0; i < tile->head_dim; i++)
            score += tile->q[i] *
                     element(tile->pages[key / RIDGE_PAGE], RIDGE_KEYS, key % RIDGE_PAGE, i, tile->head_dim);
        scores[key] = score;
        max = score > max ? score : max;
    }
    memset(tile->out, 0, padded * sizeof(float));
    for (size_t key = begin; key < end; key++) {
        float weight = expf((scores[key] - max) * tile->scale);
        sum += weight;
        for (size_t i = 0; i < tile->head_dim; i++)
            tile->out[i] += weight * element(tile->pages[key / RIDGE_PAGE], RIDGE_VALUES, key % RIDGE_PAGE, i,
                                             tile->head_dim);
    }
    *tile->softmax = (ridge_softmax){max, sum};
}

#endif
