/* The turn of the formats whose activations have a factor for each block: q4_0, q8_0 and int8. The including
 * file defines add_block(). */
#ifndef RIDGE_GEMM_BLOCKS_DOTPROD_H
#define RIDGE_GEMM_BLOCKS_DOTPROD_H

#include "kernels/gemm/integer_dotprod.h"

/* Adds a block's integer sums to an accumulator. Lane `row` of factors is the last four bytes of that token's
 * block: its sub twice, or its scale. */
RIDGE_INLINE float32x4_t add_block(float32x4_t acc, int32x4_t sums, float32x4_t scales, float32x4_t factors,
                                   size_t row);

_Static_assert(offsetof(ridge_a8_block, sub) == offsetof(ridge_a8_pairs_block, scale),
               "one walk serves both");

RIDGE_INLINE int32x4_t subs_of(float32x4_t factors)
{
    return vshrq_n_s32(vreinterpretq_s32_f32(factors), 16);
}

RIDGE_INLINE void add_blocks(turn t, size_t packed_bytes, size_t rows)
{
    float32x4_t acc[TILE_ROWS][4];
    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, 4)
            acc[row][v] = t.first ? vld1q_f32(sums_at(t, row, v)) : vdupq_n_f32(0);

    for (size_t b = t.first; b < t.end; b++) {
        const slice w = next_slice(t, b, packed_bytes);
        const char *block = opaque(t.x + b * sizeof(ridge_a8_block));
        int8x16_t x[TILE_ROWS][2];
        float32x4_t factors = vdupq_n_f32(0);
        load_activations(x, block, t.x_stride, rows);
        RIDGE_EACH (row, rows)
            factors[row] = ridge_load_float(block + row * t.x_stride + offsetof(ridge_a8_block, sub));
        RIDGE_EACH (v, 4) {
            int32x4_t sums[TILE_ROWS] = {0};
            dot_quarter(sums, x, w, v, rows);
            RIDGE_EACH (row, rows)
                acc[row][v] = add_block(acc[row][v], sums[row], scales_of(w, v), factors, row);
        }
    }

    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, 4)
            vst1q_f32(sums_at(t, row, v), acc[row][v]);
}

#endif
