#include "kernels/formats/q8_0.h"

static size_t row_bytes(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(ridge_q8_0_block);
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_q8_0_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        float d = ridge_largest(src, RIDGE_BLOCK) / 127, inverse = ridge_inverse(d);
        ridge_store_u16(block->d, ridge_to_f16(d));
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            block->q[i] = (int8_t)roundf(src[i] * inverse);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const ridge_q8_0_block *block = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++) {
        float d = ridge_from_f16(ridge_load_u16(block->d));
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            dst[i] = d * (float)block->q[i];
    }
}

const ridge_format ridge_format_q8_0 = {
    .name = "q8_0",
    .summary = "GGUF's 8 bits, with an f16 scale for every 32 weights",
    .block = RIDGE_BLOCK,
    .largest = 127 * RIDGE_F16_MAX,
    .precision = 0.5F / 127 + 0x1p-10F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
