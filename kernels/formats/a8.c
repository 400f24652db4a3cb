#include "kernels/formats/a8.h"

void ridge_a8_finish(void *dst, const float *src, size_t width, float scale, int offset)
{
    if (!ridge_a8_store_scale(dst, width, scale))
        return;
    for (ridge_a8_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        float sub = fminf(fmaxf(ceilf(ridge_load_float(block->sub) / scale), 1), RIDGE_A8_MAX_SUB);
        float inverse = 1 / (scale * sub);
        int sums[2] = {0};
        for (size_t i = 0; i < RIDGE_BLOCK; i++) {
            block->q[i] = (int8_t)ridge_nearest(src[i] * inverse);
            sums[ridge_half_of(i)] += block->q[i];
        }
        for (size_t half = 0; half < 2; half++) {
            block->start[half] = (int16_t)(-offset * sums[half]); /* may wrap, as the kernel's sums do */
            block->sub[half] = (int16_t)sub;
        }
    }
}

void ridge_a8_dequantize(float *dst, const void *src, size_t width)
{
    const ridge_a8_block *block = src;
    float scale = ridge_a8_scale(src, width);
    for (; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++)
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            dst[i] = scale * (float)(block->sub[0] * block->q[i]);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_block *blocks = dst;
    float largest = 0;
    for (size_t i = 0; i < width; i += RIDGE_BLOCK) {
        float step = ridge_a8_step(ridge_largest(src + i, RIDGE_BLOCK), 0);
        ridge_a8_keep_step(&blocks[i / RIDGE_BLOCK], step);
        largest = ridge_larger(largest, step);
    }
    ridge_a8_finish(dst, src, width, largest / RIDGE_A8_MAX_SUB, 8);
}

const ridge_format ridge_format_a8 = {
    .name = "a8",
    .summary = "8-bit activations, with a scale for every 32",
    .block = RIDGE_BLOCK,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 0.51F * RIDGE_A8_PER_REACH,
    .row_bytes = ridge_a8_row_bytes,
    .quantize = quantize,
    .dequantize = ridge_a8_dequantize,
};
