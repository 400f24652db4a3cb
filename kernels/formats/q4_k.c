/* GGUF's Q4_K: 4.5 bits a weight, in blocks of 256.
 *
 *   | d: f16 | dmin: f16 | scales: 12 bytes | low: 128 bytes |
 *
 *   scales  eight 6-bit subs and mins (see k_scales.h)
 *   low     4-bit codes, in runs of 32 (see planes.h)
 *
 *   weight[i] = d * sub[i / 32] * code[i] - dmin * min[i / 32] */
#include "kernels/formats/k_scales.h"

typedef struct {
    ridge_k_scales scales;
    uint8_t low[128];
} block;
_Static_assert(sizeof(block) == 144, "as drawn");

static const ridge_plane low_plane = {.first = 0, .bits = 4, .run = 32};

static size_t row_bytes(size_t width)
{
    return width / RIDGE_SPAN * sizeof(block);
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    (void)width;
    block *b = dst;
    ridge_k_scales_store(&b->scales, span);
    ridge_plane_store(b->low, span->codes, RIDGE_SPAN, low_plane);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_grid_quantize(dst, &ridge_grid_q4_k, src, NULL, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_SPAN, dst += RIDGE_SPAN, b++) {
        uint8_t codes[RIDGE_SPAN] = {0};
        ridge_plane_load(codes, b->low, RIDGE_SPAN, low_plane);
        ridge_k_scales_apply(dst, &b->scales, codes);
    }
}

const ridge_grid ridge_grid_q4_k = {
    .format = &ridge_format_q4_k,
    .group = 32,
    .high = 15,
    .offsets = true,
    .sub_high = 63,
    .tries = 18,
    .shrink = 2,
    .grow = 1,
    .reach = 1,
    .store = store,
};

const ridge_format ridge_format_q4_k = {
    .name = "q4_k",
    .summary = "GGUF's 4 bits, with a 6-bit scale and offset for every 32 weights",
    .block = RIDGE_SPAN,
    .largest = 63 * RIDGE_F16_MAX,
    .precision = 0.2F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
