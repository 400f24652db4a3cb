/* 8-bit activations for the grouped formats (gemm/grouped.h), with the sums that their offsets and minimums
 * need. A row is a run of spans of 256 values, or of 32.
 *
 *   value[i] = scale * q[i], with q within +-127
 *
 * A start cancels the offset of unsigned weights over one run of codes: it is minus the offset times their
 * sum, for each half (block.h) and for both. An infinity or a NaN gives its span a scale of NaN, and codes of
 * 0. */
#ifndef RIDGE_FORMATS_A8_SUMS_H
#define RIDGE_FORMATS_A8_SUMS_H

#include "kernels/core/common.h"
#include "kernels/formats/a8.h"

#define RIDGE_SUMS256_OFFSET 32
#define RIDGE_SUMS32_OFFSET 16

typedef struct {
    int16_t halves[2];
    int32_t whole;
} ridge_a8_start;

typedef struct {
    int8_t q[256];
    ridge_a8_start starts[16];
    /* The sums of each 16 codes and of each 32, in the order of ridge_a8_sum_place(). */
    int16_t sums16[16], sums32[8];
    float scale;
    int32_t total; /* of all codes */
    int32_t zeros[2];
} ridge_a8_sums256;

typedef struct {
    int8_t q[RIDGE_BLOCK];
    ridge_a8_start starts[1];
    float scale, sum; /* sum is of the values */
} ridge_a8_sums32;

_Static_assert(sizeof(ridge_a8_sums256) == 7 * 64 && sizeof(ridge_a8_sums32) == 48, "no padding");

/* 0, 2, 1, 3, 4, 6, 5, 7: the even bytes of a word of minimums pair up under one mask, and so do the odd. */
static inline size_t ridge_a8_sum_place(size_t group)
{
    return (group & ~(size_t)3) | (group & 1) << 1 | (group >> 1 & 1);
}

/* What an instruction set supplies. write() stores a block's codes, the nearest to x * inverse, and gives the
 * sums of each half of its first 16 and of its last. */
typedef struct {
    float (*largest)(const float *x, size_t count);
    void (*write)(int8_t *q, int16_t sums[2][2], const float *x, float inverse);
} ridge_a8_sums_steps;

static inline ridge_a8_start ridge_a8_start_of(int first, int second, int offset)
{
    return (ridge_a8_start){{(int16_t)(-offset * first), (int16_t)(-offset * second)},
                            -offset * (first + second)};
}

RIDGE_INLINE void ridge_a8_sums256_quantize(ridge_a8_sums256 *span, const float *src, size_t width,
                                            ridge_a8_sums_steps steps)
{
    for (; width; width -= 256, src += 256, span++) {
        const float scale = ridge_a8_step(steps.largest(src, 256), 0), inverse = 1 / scale;
        if (!isfinite(scale)) {
            *span = (ridge_a8_sums256){.scale = NAN};
            continue;
        }
        int32_t total = 0;
        for (size_t b = 0; b < 8; b++) {
            int16_t sums[2][2];
            int both = 0;
            steps.write(span->q + b * RIDGE_BLOCK, sums, src + b * RIDGE_BLOCK, inverse);
            RIDGE_EACH (i, 2) {
                span->starts[2 * b + i] = ridge_a8_start_of(sums[i][0], sums[i][1], RIDGE_SUMS256_OFFSET);
                span->sums16[ridge_a8_sum_place(2 * b + i)] = (int16_t)(sums[i][0] + sums[i][1]);
                both += sums[i][0] + sums[i][1];
            }
            span->sums32[ridge_a8_sum_place(b)] = (int16_t)both;
            total += both;
        }
        span->scale = scale;
        span->total = total;
        span->zeros[0] = span->zeros[1] = 0;
    }
}

RIDGE_INLINE void ridge_a8_sums32_quantize(ridge_a8_sums32 *span, const float *src, size_t width,
                                           ridge_a8_sums_steps steps)
{
    /* The divisions have a loop of their own, so that no codes wait behind them. */
    for (size_t b = 0; b < width / RIDGE_BLOCK; b++) {
        span[b].scale = ridge_a8_step(steps.largest(src + b * RIDGE_BLOCK, RIDGE_BLOCK), 0);
        span[b].sum = 1 / span[b].scale;
    }
    for (; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, span++) {
        if (!isfinite(span->scale)) {
            *span = (ridge_a8_sums32){.scale = NAN};
            continue;
        }
        int16_t sums[2][2];
        steps.write(span->q, sums, src, span->sum);
        const int first = sums[0][0] + sums[1][0], second = sums[0][1] + sums[1][1];
        span->starts[0] = ridge_a8_start_of(first, second, RIDGE_SUMS32_OFFSET);
        span->sum = span->scale * (float)(first + second);
    }
}

#endif
