/* GGUF's IQ4_NL: 4.5 bits a weight, in blocks of 32, on levels that are closer together near zero.
 *
 *   | d: f16 | low: 16 bytes |
 *
 *   low   code[i] in the low nibble of byte i, code[i + 16] in the high
 *
 *   weight[i] = d * ridge_iq4_levels[code[i]] */
#include "kernels/formats/grid.h"

typedef struct {
    uint8_t d[2], low[16];
} block;
_Static_assert(sizeof(block) == 18, "as drawn");

static const ridge_plane low_plane = {.first = 0, .bits = 4, .run = 16};

static size_t row_bytes(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(block);
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    const uint8_t *codes = span->codes;
    block *b = dst;
    for (size_t g = 0; g < width / RIDGE_BLOCK; g++, b++, codes += RIDGE_BLOCK) {
        ridge_store_u16(b->d, ridge_to_f16(span->scales[g]));
        ridge_plane_store(b->low, codes, RIDGE_BLOCK, low_plane);
    }
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_grid_quantize(dst, &ridge_grid_iq4_nl, src, NULL, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, b++) {
        uint8_t codes[RIDGE_BLOCK] = {0};
        ridge_plane_load(codes, b->low, RIDGE_BLOCK, low_plane);
        const float d = ridge_load_f16(b->d);
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            dst[i] = d * (float)ridge_iq4_levels[codes[i]];
    }
}

const ridge_grid ridge_grid_iq4_nl = {
    .format = &ridge_format_iq4_nl,
    .group = 32,
    .low = -127,
    .high = 113,
    .uneven = true,
    .tries = 12,
    .shrink = 20,
    .grow = 30,
    .store = store,
};

const ridge_format ridge_format_iq4_nl = {
    .name = "iq4_nl",
    .summary = "GGUF's 4 bits on uneven levels, with an f16 scale for every 32 weights",
    .block = RIDGE_BLOCK,
    .largest = 113 * RIDGE_F16_MAX,
    .precision = 0.25F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
