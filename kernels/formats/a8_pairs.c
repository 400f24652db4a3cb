#include "kernels/formats/a8.h"

static size_t row_bytes(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(ridge_a8_pairs_block);
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_a8_pairs_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        float scale = ridge_a8_step(ridge_a8_pairs_reach(src), 0), inverse = 1 / scale;
        *block = (ridge_a8_pairs_block){.scale = isfinite(scale) ? scale : NAN};
        for (size_t i = 0; i < RIDGE_BLOCK && isfinite(scale); i++) {
            block->q[i] = (int8_t)ridge_nearest(src[i] * inverse);
            block->start -= 128 * block->q[i];
        }
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    const ridge_a8_pairs_block *block = src;
    for (; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++)
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            dst[i] = block->scale * (float)block->q[i];
}

const ridge_format ridge_format_a8_pairs = {
    .name = "a8_pairs",
    .summary = "8-bit activations, with a scale for every 32 that also bounds pairs",
    .block = RIDGE_BLOCK,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 1.01F * RIDGE_A8_PER_REACH,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
