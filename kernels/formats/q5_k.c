/* GGUF's Q5_K: 5.5 bits a weight, in blocks of 256.
 *
 *   | d: f16 | dmin: f16 | scales: 12 bytes | top: 32 bytes | low: 128 bytes |
 *
 *   scales  eight 6-bit subs and mins (see k_scales.h)
 *   top     bit 4 of the codes, in one run of 32 (see planes.h)
 *   low     their bits 0 to 3, in runs of 32
 *
 *   weight[i] = d * sub[i / 32] * code[i] - dmin * min[i / 32] */
#include "kernels/formats/k_scales.h"

typedef struct {
    ridge_k_scales scales;
    uint8_t top[32], low[128];
} block;
_Static_assert(sizeof(block) == 176, "as drawn");

static const ridge_plane low_plane = {.first = 0, .bits = 4, .run = 32};
static const ridge_plane top_plane = {.first = 4, .bits = 1, .run = 32};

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
    ridge_plane_store(b->top, span->codes, RIDGE_SPAN, top_plane);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_grid_quantize(dst, &ridge_grid_q5_k, src, NULL, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_SPAN, dst += RIDGE_SPAN, b++) {
        uint8_t codes[RIDGE_SPAN] = {0};
        ridge_plane_load(codes, b->low, RIDGE_SPAN, low_plane);
        ridge_plane_load(codes, b->top, RIDGE_SPAN, top_plane);
        ridge_k_scales_apply(dst, &b->scales, codes);
    }
}

const ridge_grid ridge_grid_q5_k = {
    .format = &ridge_format_q5_k,
    .group = 32,
    .high = 31,
    .offsets = true,
    .sub_high = 63,
    .tries = 18,
    .shrink = 2,
    .grow = 2,
    .reach = 2,
    .store = store,
};

const ridge_format ridge_format_q5_k = {
    .name = "q5_k",
    .summary = "GGUF's 5 bits, with a 6-bit scale and offset for every 32 weights",
    .block = RIDGE_SPAN,
    .largest = 63 * RIDGE_F16_MAX,
    .precision = 0.1F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
