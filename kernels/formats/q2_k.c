/* GGUF's Q2_K: 2.625 bits a weight, in blocks of 256.
 *
 *   | scales: 16 bytes | low: 64 bytes | d: f16 | dmin: f16 |
 *
 *   scales  sub[g] in the low nibble of byte g, min[g] in the high
 *   low     2-bit codes, in runs of 32 (see planes.h)
 *
 *   weight[i] = d * sub[i / 16] * code[i] - dmin * min[i / 16] */
#include "kernels/formats/grid.h"

typedef struct {
    uint8_t scales[16], low[64], d[2], dmin[2];
} block;
_Static_assert(sizeof(block) == 84, "as drawn");

static const ridge_plane low_plane = {.first = 0, .bits = 2, .run = 32};

static size_t row_bytes(size_t width)
{
    return width / RIDGE_SPAN * sizeof(block);
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    (void)width;
    block *b = dst;
    ridge_store_u16(b->d, span->d);
    ridge_store_u16(b->dmin, span->dmin);
    for (size_t g = 0; g < 16; g++)
        b->scales[g] = (uint8_t)(span->subs[g] | span->mins[g] << 4);
    ridge_plane_store(b->low, span->codes, RIDGE_SPAN, low_plane);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_grid_quantize(dst, &ridge_grid_q2_k, src, NULL, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_SPAN, dst += RIDGE_SPAN, b++) {
        uint8_t codes[RIDGE_SPAN] = {0};
        ridge_plane_load(codes, b->low, RIDGE_SPAN, low_plane);
        const float d = ridge_load_f16(b->d), dmin = ridge_load_f16(b->dmin);
        for (size_t g = 0; g < 16; g++)
            ridge_shift_codes(dst + 16 * g, codes + 16 * g, 16, d * (float)(b->scales[g] & 15),
                              -(dmin * (float)(b->scales[g] >> 4)));
    }
}

const ridge_grid ridge_grid_q2_k = {
    .format = &ridge_format_q2_k,
    .group = 16,
    .high = 3,
    .offsets = true,
    .sub_high = 15,
    .tries = 12,
    .shrink = 1.5F,
    .grow = 0.3F,
    .reach = 1,
    .store = store,
};

const ridge_format ridge_format_q2_k = {
    .name = "q2_k",
    .summary = "GGUF's 2 bits, with a 4-bit scale and offset for every 16 weights",
    .block = RIDGE_SPAN,
    .largest = 15 * RIDGE_F16_MAX,
    .precision = 0.75F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
