/* GGUF's Q6_K: 6.5625 bits a weight, in blocks of 256.
 *
 *   | low: 128 bytes | top: 64 bytes | subs: 16 x int8 | d: f16 |
 *
 *   low  bits 0 to 3 of the codes, in runs of 64 (see planes.h)
 *   top  their bits 4 and 5, in runs of 32
 *
 *   weight[i] = d * sub[i / 16] * (code[i] - 32) */
#include "kernels/formats/grid.h"

typedef struct {
    uint8_t low[128], top[64];
    int8_t subs[16];
    uint8_t d[2];
} block;
_Static_assert(sizeof(block) == 210, "as drawn");

static const ridge_plane low_plane = {.first = 0, .bits = 4, .run = 64};
static const ridge_plane top_plane = {.first = 4, .bits = 2, .run = 32};

static size_t row_bytes(size_t width)
{
    return width / RIDGE_SPAN * sizeof(block);
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    (void)width;
    block *b = dst;
    ridge_store_u16(b->d, span->d);
    for (size_t g = 0; g < 16; g++)
        b->subs[g] = (int8_t)(span->subs[g] - 128);
    ridge_plane_store(b->low, span->codes, RIDGE_SPAN, low_plane);
    ridge_plane_store(b->top, span->codes, RIDGE_SPAN, top_plane);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_grid_quantize(dst, &ridge_grid_q6_k, src, NULL, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_SPAN, dst += RIDGE_SPAN, b++) {
        uint8_t codes[RIDGE_SPAN] = {0};
        ridge_plane_load(codes, b->low, RIDGE_SPAN, low_plane);
        ridge_plane_load(codes, b->top, RIDGE_SPAN, top_plane);
        const float d = ridge_load_f16(b->d);
        for (size_t g = 0; g < 16; g++)
            ridge_scale_codes(dst + 16 * g, codes + 16 * g, 16, d * (float)b->subs[g], -32);
    }
}

const ridge_grid ridge_grid_q6_k = {
    .format = &ridge_format_q6_k,
    .group = 16,
    .low = -32,
    .high = 31,
    .sub_low = -128,
    .sub_high = 127,
    .tries = 18,
    .shrink = 0.7F,
    .grow = 6,
    .reach = 1,
    .store = store,
};

const ridge_format ridge_format_q6_k = {
    .name = "q6_k",
    .summary = "GGUF's 6 bits, with an 8-bit scale for every 16 weights",
    .block = RIDGE_SPAN,
    .largest = 31 * 127 * RIDGE_F16_MAX,
    .precision = 0.05F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
