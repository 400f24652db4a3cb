/* 8-bit activations for instructions that sum bytes in 32 bits. The values are exactly those of a8.
 *
 *   row    | blocks | scale: f32 |
 *   block  | q: 32 x int8 | start: int32 | sub: f32 | cancel: f32 |
 *
 *   value[i] = scale * sub * q[i], with q within +-127 and sub a whole number up to 32,767
 *
 * start is -128 times the sum of the codes, for weights that hold q + 128, plus the bits of the float
 * RIDGE_A8_WIDE_BIAS. A block's dot product is under 2^22, so a sum that begins at start ends as the bits of
 * the float bias + dot. cancel is -bias * sub, which is exact. So fma(sum, sub, cancel) is dot * sub, rounded
 * once, and no instruction is spent on converting.
 *
 * An infinity or a NaN gives a scale of NaN, and blocks of zero bytes. */
#ifndef RIDGE_FORMATS_A8_WIDE_H
#define RIDGE_FORMATS_A8_WIDE_H

#include "kernels/formats/a8.h"

#define RIDGE_A8_WIDE_BIAS 0x1.8p23F

typedef struct {
    int8_t q[RIDGE_BLOCK];
    int32_t start;
    float sub, cancel;
} ridge_a8_wide_block;
_Static_assert(sizeof(ridge_a8_wide_block) == 44, "as drawn");

static inline size_t ridge_a8_wide_row_bytes(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(ridge_a8_wide_block) + sizeof(float);
}

static inline float ridge_a8_wide_scale(const void *row, size_t width)
{
    return ridge_load_float((const ridge_a8_wide_block *)row + width / RIDGE_BLOCK);
}

/* Quantizes a row, given how to find a block's largest magnitude, and how to write its codes and sum them. */
static inline __attribute__((always_inline)) void
ridge_a8_wide_quantize(void *dst, const float *src, size_t width, float (*largest_of)(const float *x),
                       int32_t (*write_codes)(int8_t *q, const float *x, float inverse))
{
    ridge_a8_wide_block *blocks = dst;
    const size_t count = width / RIDGE_BLOCK;
    float scale = 0;
    for (size_t b = 0; b < count; b++) {
        blocks[b].sub = ridge_a8_step(largest_of(src + b * RIDGE_BLOCK), 0);
        scale = ridge_larger(scale, blocks[b].sub);
    }
    scale = isfinite(scale) ? scale / RIDGE_A8_MAX_SUB : NAN;
    memcpy(blocks + count, &scale, sizeof scale);
    if (isnan(scale)) {
        memset(blocks, 0, count * sizeof *blocks);
        return;
    }
    /* The divisions have a loop of their own, so that no codes wait behind them. */
    for (size_t b = 0; b < count; b++) {
        float sub = ceilf(blocks[b].sub / scale);
        blocks[b].sub = sub < 1 ? 1 : sub > RIDGE_A8_MAX_SUB ? RIDGE_A8_MAX_SUB : sub;
        blocks[b].cancel = 1 / (scale * blocks[b].sub);
    }
    for (size_t b = 0; b < count; b++) {
        int32_t sum = write_codes(blocks[b].q, src + b * RIDGE_BLOCK, blocks[b].cancel);
        blocks[b].start = (int32_t)ridge_float_bits(RIDGE_A8_WIDE_BIAS) - 128 * sum;
        blocks[b].cancel = -RIDGE_A8_WIDE_BIAS * blocks[b].sub;
    }
}

#endif
