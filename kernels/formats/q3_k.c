/* GGUF's Q3_K: 3.4375 bits a weight, in blocks of 256.
 *
 *   | top: 32 bytes | low: 64 bytes | sub_low: 8 bytes | sub_top: 4 bytes | d: f16 |
 *
 *   top      bit 2 of the codes, in one run of 32 (see planes.h)
 *   low      their bits 0 and 1, in runs of 32
 *   sub_low  bits 0 to 3 of sixteen subs, in one run of 8
 *   sub_top  their bits 4 and 5, in one run of 4
 *
 *   weight[i] = d * (sub[i / 16] - 32) * (code[i] - 4) */
#include "kernels/formats/grid.h"

typedef struct {
    uint8_t top[32], low[64], sub_low[8], sub_top[4], d[2];
} block;
_Static_assert(sizeof(block) == 110, "as drawn");

static const ridge_plane low_plane = {.first = 0, .bits = 2, .run = 32};
static const ridge_plane top_plane = {.first = 2, .bits = 1, .run = 32};
static const ridge_plane sub_low_plane = {.first = 0, .bits = 4, .run = 8};
static const ridge_plane sub_top_plane = {.first = 4, .bits = 2, .run = 4};

static size_t row_bytes(size_t width)
{
    return width / RIDGE_SPAN * sizeof(block);
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    (void)width;
    block *b = dst;
    ridge_store_u16(b->d, span->d);
    ridge_plane_store(b->sub_low, span->subs, 16, sub_low_plane);
    ridge_plane_store(b->sub_top, span->subs, 16, sub_top_plane);
    ridge_plane_store(b->low, span->codes, RIDGE_SPAN, low_plane);
    ridge_plane_store(b->top, span->codes, RIDGE_SPAN, top_plane);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_grid_quantize(dst, &ridge_grid_q3_k, src, NULL, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_SPAN, dst += RIDGE_SPAN, b++) {
        uint8_t codes[RIDGE_SPAN] = {0};
        ridge_plane_load(codes, b->low, RIDGE_SPAN, low_plane);
        ridge_plane_load(codes, b->top, RIDGE_SPAN, top_plane);
        uint8_t subs[16] = {0};
        ridge_plane_load(subs, b->sub_low, 16, sub_low_plane);
        ridge_plane_load(subs, b->sub_top, 16, sub_top_plane);
        const float d = ridge_load_f16(b->d);
        for (size_t g = 0; g < 16; g++)
            ridge_scale_codes(dst + 16 * g, codes + 16 * g, 16, d * (float)(subs[g] - 32), -4);
    }
}

const ridge_grid ridge_grid_q3_k = {
    .format = &ridge_format_q3_k,
    .group = 16,
    .low = -4,
    .high = 3,
    .sub_low = -32,
    .sub_high = 31,
    .tries = 10,
    .shrink = 1,
    .grow = 1.2F,
    .reach = 1,
    .store = store,
};

const ridge_format ridge_format_q3_k = {
    .name = "q3_k",
    .summary = "GGUF's 3 bits, with a 6-bit scale for every 16 weights",
    .block = RIDGE_SPAN,
    .largest = 3 * 31 * RIDGE_F16_MAX,
    .precision = 0.4F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
