/* The public layouts, and those that may still change. */
#ifndef RIDGE_GEMM_LAYOUTS_H
#define RIDGE_GEMM_LAYOUTS_H

#include <ridge/kernel/layouts.h>

#include "kernels/core/common.h"
#include "kernels/formats/int4.h"

/* bf16 elements, as [k / 2][lane][2]: a lane holds the pair that one multiply instruction takes. Zeros pad k
 * as they do in a16 activations. */
extern const ridge_layout ridge_layout_bf16_pairs;

/* A run of spans: | d of each lane | subs of each block and lane, padded to 32 bytes | 4 quads a block, as
 * q4_0's | */
typedef struct {
    const uint16_t *d;
    const uint8_t (*subs)[RIDGE_PANEL];
    const ridge_quad *quads;
    size_t blocks;
} ridge_int4_span;
extern const ridge_layout ridge_layout_int4;

#define RIDGE_INT4_PACKED_SPAN (RIDGE_PANEL * (2 + RIDGE_INT4_SPAN / RIDGE_BLOCK * sizeof(ridge_int4_block)))

static inline ridge_int4_span ridge_int4_span_of(const void *panel, size_t k, size_t index)
{
    const char *d = (const char *)panel + index * RIDGE_INT4_PACKED_SPAN, *subs = d + 2 * RIDGE_PANEL;
    size_t blocks = ridge_min(k - index * RIDGE_INT4_SPAN, RIDGE_INT4_SPAN) / RIDGE_BLOCK;
    return (ridge_int4_span){(const uint16_t *)d, (const uint8_t(*)[RIDGE_PANEL])subs,
                             (const ridge_quad *)(subs + ridge_round_up(blocks, 2) * RIDGE_PANEL), blocks};
}

#endif
