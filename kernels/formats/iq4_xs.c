/* GGUF's IQ4_XS: 4.25 bits a weight, in blocks of 256, on the levels of iq4_nl.
 *
 *   | d: f16 | sub_top: 2 bytes | sub_low: 4 bytes | low: 128 bytes |
 *
 *   sub_top  bits 4 and 5 of eight subs, in runs of 1 (see planes.h)
 *   sub_low  their bits 0 to 3, in runs of 1
 *   low      4-bit codes, in runs of 16
 *
 *   weight[i] = d * (sub[i / 32] - 32) * ridge_iq4_levels[code[i]] */
#include "kernels/formats/grid.h"

typedef struct {
    uint8_t d[2], sub_top[2], sub_low[4], low[128];
} block;
_Static_assert(sizeof(block) == 136, "as drawn");

static const ridge_plane sub_low_plane = {.first = 0, .bits = 4, .run = 1};
static const ridge_plane sub_top_plane = {.first = 4, .bits = 2, .run = 1};
static const ridge_plane low_plane = {.first = 0, .bits = 4, .run = 16};

static size_t row_bytes(size_t width)
{
    return width / RIDGE_SPAN * sizeof(block);
}

static void store(void *dst, const ridge_coded *span, size_t width)
{
    (void)width;
    block *b = dst;
    ridge_store_u16(b->d, span->d);
    ridge_plane_store(b->sub_low, span->subs, 8, sub_low_plane);
    ridge_plane_store(b->sub_top, span->subs, 8, sub_top_plane);
    ridge_plane_store(b->low, span->codes, RIDGE_SPAN, low_plane);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_grid_quantize(dst, &ridge_grid_iq4_xs, src, NULL, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const block *b = src; width; width -= RIDGE_SPAN, dst += RIDGE_SPAN, b++) {
        uint8_t codes[RIDGE_SPAN] = {0};
        ridge_plane_load(codes, b->low, RIDGE_SPAN, low_plane);
        uint8_t subs[8] = {0};
        ridge_plane_load(subs, b->sub_low, 8, sub_low_plane);
        ridge_plane_load(subs, b->sub_top, 8, sub_top_plane);
        const float d = ridge_load_f16(b->d);
        for (size_t g = 0; g < 8; g++)
            for (size_t i = 32 * g; i < 32 * (g + 1); i++)
                dst[i] = d * (float)(subs[g] - 32) * (float)ridge_iq4_levels[codes[i]];
    }
}

const ridge_grid ridge_grid_iq4_xs = {
    .format = &ridge_format_iq4_xs,
    .group = 32,
    .low = -127,
    .high = 113,
    .uneven = true,
    .sub_low = -32,
    .sub_high = 31,
    .tries = 10,
    .shrink = 20,
    .grow = 30,
    .reach = 1,
    .store = store,
};

const ridge_format ridge_format_iq4_xs = {
    .name = "iq4_xs",
    .summary = "GGUF's 4 bits on uneven levels, with a 6-bit scale for every 32 weights",
    .block = RIDGE_SPAN,
    .largest = 113 * 31 * RIDGE_F16_MAX,
    .precision = 0.25F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
