#include "kernels/formats/q4_0.h"

static size_t row_bytes(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(ridge_q4_0_block);
}

static int code_of(float scaled)
{
    int code = (int)(scaled + 8.5F);
    return code < 15 ? code : 15;
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_q4_0_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        float extreme = src[0];
        for (size_t i = 1; i < RIDGE_BLOCK; i++)
            extreme = fabsf(src[i]) > fabsf(extreme) ? src[i] : extreme;
        float d = extreme / -8, inverse = ridge_inverse(d);
        ridge_store_u16(block->d, ridge_to_f16(d));
        for (size_t i = 0; i < RIDGE_BLOCK / 2; i++)
            block->codes[i] = (uint8_t)(code_of(src[i] * inverse) | code_of(src[i + 16] * inverse) << 4);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const ridge_q4_0_block *block = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++) {
        float d = ridge_from_f16(ridge_load_u16(block->d));
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            dst[i] = d * (float)(ridge_nibble(block->codes, i) - 8);
    }
}

const ridge_format ridge_format_q4_0 = {
    .name = "q4_0",
    .summary = "GGUF's 4 bits, with an f16 scale for every 32 weights",
    .block = RIDGE_BLOCK,
    .largest = 8 * RIDGE_F16_MAX,
    .precision = 1.0F / 8 + 0x1p-10F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
