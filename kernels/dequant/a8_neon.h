/* What the NEON quantizers of activations share. They run before every GEMM. */
#ifndef RIDGE_DEQUANT_A8_NEON_H
#define RIDGE_DEQUANT_A8_NEON_H

#include "kernels/dequant/block_neon.h"
#include "kernels/formats/a8.h"

/* The twin of ridge_a8_pairs_reach(). */
RIDGE_INLINE float pairs_reach(const float32x4_t x[8])
{
    float32x4_t reach = largest_by_lane(x);
    RIDGE_EACH (i, 4)
        reach = vmaxq_f32(reach, vabsq_f32(vpaddq_f32(x[2 * i], x[2 * i + 1])));
    return vmaxvq_f32(reach);
}

/* Stores two int16 that cancel the weights' offset, given the sums from store_nearest(). */
RIDGE_INLINE void store_starts(void *dst, int32x2_t sums, int offset)
{
    const int16_t starts[2] = {(int16_t)(-offset * sums[0]), (int16_t)(-offset * sums[1])};
    memcpy(dst, starts, sizeof starts);
}

/* The twin of ridge_a8_finish(). */
RIDGE_INLINE void finish_a8(ridge_a8_block *block, const float *src, size_t width, float scale, int offset)
{
    if (!ridge_a8_store_scale(block, width, scale))
        return;
    for (const float *end = src + width; src < end; src += RIDGE_BLOCK, block++) {
        float sub = fminf(fmaxf(ceilf(ridge_load_float(block->sub) / scale), 1), RIDGE_A8_MAX_SUB);
        block->sub[0] = block->sub[1] = (int16_t)sub;
        store_starts(block->start, store_nearest(block->q, src, 1 / (scale * sub)), offset);
    }
}

#endif
