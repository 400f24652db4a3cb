#include "kernels/formats/q4_0.h"

#include "kernels/formats/grid.h"

static size_t row_bytes(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(ridge_q4_0_block);
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    ridge_q4_0_block *block = dst;
    for (size_t g = 0; g < width / RIDGE_BLOCK; g++, block++) {
        ridge_store_u16(block->d, ridge_to_f16(span->scales[g]));
        ridge_plane_store(block->codes, span->codes + g * RIDGE_BLOCK, RIDGE_BLOCK,
                          (ridge_plane){.bits = 4, .run = 16});
    }
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_q4_0_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        ridge_coded span;
        ridge_round_to_extreme(&span, src, 15);
        store(block, &span, RIDGE_BLOCK);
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

const ridge_grid ridge_grid_q4_0 = {
    .format = &ridge_format_q4_0,
    .group = 32,
    .low = -8,
    .high = 7,
    .tries = 16,
    .shrink = 1.5F,
    .grow = 1.5F,
    .plain = true,
    .store = store,
};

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
