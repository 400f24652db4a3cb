/* GGUF's Q4_1: 5 bits a weight, in blocks of 32.
 *
 *   | d: f16 | m: f16 | low: 16 bytes |
 *
 *   low   code[i] in the low nibble of byte i, code[i + 16] in the high
 *
 *   weight[i] = d * code[i] + m */
#include "kernels/formats/grid.h"

typedef struct {
    uint8_t d[2], m[2], low[16];
} block;
_Static_assert(sizeof(block) == 20, "as drawn");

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
        ridge_store_u16(b->m, ridge_to_f16(span->offsets[g]));
        ridge_plane_store(b->low, codes, RIDGE_BLOCK, low_plane);
    }
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (block *b = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, b++) {
        ridge_coded span;
        ridge_round_to_range(&span, src, 15);
        store(b, &span, RIDGE_BLOCK);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, b++) {
        uint8_t codes[RIDGE_BLOCK] = {0};
        ridge_plane_load(codes, b->low, RIDGE_BLOCK, low_plane);
        ridge_shift_codes(dst, codes, RIDGE_BLOCK, ridge_load_f16(b->d), ridge_load_f16(b->m));
    }
}

const ridge_grid ridge_grid_q4_1 = {
    .format = &ridge_format_q4_1,
    .group = 32,
    .high = 15,
    .offsets = true,
    .tries = 18,
    .shrink = 2,
    .grow = 1,
    .plain = true,
    .store = store,
};

const ridge_format ridge_format_q4_1 = {
    .name = "q4_1",
    .summary = "GGUF's 4 bits, with an f16 scale and offset for every 32 weights",
    .block = RIDGE_BLOCK,
    .largest = RIDGE_F16_MAX,
    .precision = 1.0F / 15 + 0x1p-9F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
