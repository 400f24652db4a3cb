#include "kernels/formats/a8_wide.h"

static float largest_of(const float *x)
{
    return ridge_largest(x, RIDGE_BLOCK);
}

static int32_t write_codes(int8_t *q, const float *x, float inverse)
{
    int32_t sum = 0;
    for (size_t i = 0; i < RIDGE_BLOCK; i++) {
        q[i] = (int8_t)ridge_nearest(x[i] * inverse);
        sum += q[i];
    }
    return sum;
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_wide_quantize(dst, src, width, largest_of, write_codes);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    const ridge_a8_wide_block *block = src;
    float scale = ridge_a8_wide_scale(src, width);
    for (; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++)
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            dst[i] = scale * (block->sub * (float)block->q[i]);
}

const ridge_format ridge_format_a8_wide = {
    .name = "a8_wide",
    .summary = "8-bit activations, with a scale for every 32, for sums in 32 bits",
    .block = RIDGE_BLOCK,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 0.51F * RIDGE_A8_PER_REACH,
    .row_bytes = ridge_a8_wide_row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
