/* What the quantizers of 8-bit activations share. <ridge/kernel/formats.h> draws the formats. */
#ifndef RIDGE_FORMATS_A8_H
#define RIDGE_FORMATS_A8_H

#include "kernels/formats/int8.h"

#define RIDGE_A8_NORM 163
#define RIDGE_A8_MAX_SUB 32767
_Static_assert(RIDGE_INT8_NORM *RIDGE_A8_NORM <= INT16_MAX, "a half block's dot product fits 16 bits");

static inline size_t ridge_a8_row_bytes(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(ridge_a8_block) + sizeof(float);
}

/* The largest magnitude among a block's values and the sums of its pairs. */
static inline float ridge_a8_pairs_reach(const float x[RIDGE_BLOCK])
{
    float reach = ridge_largest(x, RIDGE_BLOCK);
    for (size_t i = 0; i < RIDGE_BLOCK; i += 2)
        reach = ridge_larger(reach, x[i] + x[i + 1]);
    return reach;
}

/* The least step of a block, from the magnitude that must fit 127, and the norm that must fit RIDGE_A8_NORM.
 */
#define RIDGE_A8_PER_REACH (1.0F / 127)
#define RIDGE_A8_PER_NORM (1.0F / (RIDGE_A8_NORM - RIDGE_ROUNDING_NORM))

static inline float ridge_a8_step(float reach, float norm)
{
    return ridge_larger(ridge_larger(reach * RIDGE_A8_PER_REACH, norm * RIDGE_A8_PER_NORM), RIDGE_LEAST_STEP);
}

/* Quantizing takes two passes. The first leaves each block's least step where its sub will go. */
static inline void ridge_a8_keep_step(ridge_a8_block *block, float step)
{
    memcpy(block->sub, &step, sizeof step);
}

/* a8_norm's scale, from the sum of a row's steps. Each block's sub is then rounded up by less than 1. */
static inline float ridge_a8_norm_scale(float steps, size_t width)
{
    size_t blocks = width / RIDGE_BLOCK;
    return steps / (float)(RIDGE_A8_MAX_SUB - blocks);
}

/* Stores a row's scale. If it is not finite, this makes the row NaN and returns false. */
static inline bool ridge_a8_store_scale(void *row, size_t width, float scale)
{
    bool finite = isfinite(scale);
    if (!finite) {
        memset(row, 0, ridge_a8_row_bytes(width));
        scale = NAN;
    }
    memcpy((ridge_a8_block *)row + width / RIDGE_BLOCK, &scale, sizeof scale);
    return finite;
}

/* The second pass, for weights with the given offset. */
void ridge_a8_finish(void *dst, const float *src, size_t width, float scale, int offset);
void ridge_a8_dequantize(float *dst, const void *src, size_t width);

#endif
