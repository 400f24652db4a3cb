/* The fixed rotation of ridge_kv.key_scales: in each block of 32, signs are flipped by a pattern, and then a
 * Hadamard transform spreads every element over all. Without the pattern, elements that are large together
 * can add up in one place. It is plain vector C, with the same bits on every CPU. */
#ifndef RIDGE_ATTENTION_ROTATION_H
#define RIDGE_ATTENTION_ROTATION_H

#include "kernels/core/common.h"

#include <string.h>

typedef float quad __attribute__((vector_size(16)));

enum {
    ROTATION_BLOCK = 32,
    ROTATION_QUADS = ROTATION_BLOCK / 4
};

RIDGE_INLINE quad load_quad(const float *at)
{
    quad x;
    memcpy(&x, at, sizeof x);
    return x;
}

RIDGE_INLINE void hadamard(quad x[ROTATION_QUADS])
{
    RIDGE_EACH (i, ROTATION_QUADS) {
        const quad pairs = x[i] * (quad){1, -1, 1, -1} + (quad){x[i][1], x[i][0], x[i][3], x[i][2]};
        x[i] = pairs * (quad){1, 1, -1, -1} + (quad){pairs[2], pairs[3], pairs[0], pairs[1]};
    }
    RIDGE_EACH (stage, 3) {
        RIDGE_EACH (i, ROTATION_QUADS) {
            const size_t other = i | (size_t)1 << stage;
            const quad a = x[i], b = x[other];
            if (other != i) {
                x[i] = a + b;
                x[other] = a - b;
            }
        }
    }
}

/* Rotates a head in place, or with `back` undoes that. */
RIDGE_INLINE void rotate_head(float *head, size_t head_dim, bool back)
{
    /* Each half is a bent function, as unlike every row of the transform as signs can be. */
    static const quad signs[ROTATION_QUADS] = {{1, 1, 1, 1},  {1, -1, 1, -1}, {1, 1, -1, -1}, {1, -1, -1, 1},
                                               {1, 1, 1, -1}, {1, -1, 1, 1},  {1, 1, -1, 1},  {-1, 1, 1, 1}};
    const float unit = 0.176776695F; /* 1 / sqrt(32) */
    for (float *block = head; block < head + head_dim; block += ROTATION_BLOCK) {
        quad x[ROTATION_QUADS];
        RIDGE_EACH (i, ROTATION_QUADS)
            x[i] = back ? load_quad(block + 4 * i) : load_quad(block + 4 * i) * (signs[i] * unit);
        hadamard(x);
        RIDGE_EACH (i, ROTATION_QUADS) {
            const quad y = back ? x[i] * (signs[i] * unit) : x[i];
            memcpy(block + 4 * i, &y, sizeof y);
        }
    }
}

/* The counterpart of what is done to keys. */
static inline void rebase_query(float *restrict q, const float *restrict scales, size_t head_dim)
{
    for (size_t i = 0; i < head_dim; i += 4) {
        const quad scaled = load_quad(q + i) * load_quad(scales + i);
        memcpy(q + i, &scaled, sizeof scaled);
    }
    rotate_head(q, head_dim, false);
}

static inline float dot_heads(const float *a, const float *b, size_t head_dim)
{
    quad sums[4] = {{0}};
    for (size_t i = 0; i < head_dim; i += 16)
        RIDGE_EACH (j, 4)
            sums[j] += load_quad(a + i + 4 * j) * load_quad(b + i + 4 * j);
    const quad sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

#endif
