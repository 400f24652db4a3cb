/* How weights are packed. A matrix is a run of panels of 16 rows, with no pointers in it. Within a panel,
 * rows are interleaved so that each 32-bit SIMD lane belongs to one output, and no sum is ever horizontal. */
#ifndef RIDGE_KERNEL_LAYOUTS_H
#define RIDGE_KERNEL_LAYOUTS_H

#include <ridge/kernel/formats.h>
#include <ridge/kernel/gemm.h>

/* Stored rows, one after another. It takes any format. */
extern const ridge_layout ridge_layout_rows;

/* f32, f16 or bf16 elements, as [k][lane]. */
extern const ridge_layout ridge_layout_floats;

/* Four unsigned codes of each lane: the operand of one multiply instruction. */
typedef uint8_t ridge_quad[RIDGE_PANEL][4];

/* A run of these. Quad j has codes 4j to 4j + 3 in its low nibbles, and those 16 later in its high ones. */
typedef struct {
    uint16_t d[RIDGE_PANEL];
    ridge_quad quads[4];
} ridge_q4_0_slice;
extern const ridge_layout ridge_layout_q4_0;

/* A run of these, holding q + 128. */
typedef struct {
    uint16_t d[RIDGE_PANEL];
    ridge_quad quads[8];
} ridge_q8_0_slice;
extern const ridge_layout ridge_layout_q8_0;

/* One of these, holding q + 128. */
typedef struct {
    float scale[RIDGE_PANEL];
    ridge_quad quads[];
} ridge_int8_panel;
extern const ridge_layout ridge_layout_int8;

/* A run of spans: | d of each lane | subs of each block and lane, padded to 32 bytes | 4 quads a block, as
 * q4_0's |
 *
 *   weight[i] = d * (sub * (code[i] - 8))
 *
 * A byte of subs holds sub - 1 for each half of its block, the first in the low nibble. The first half is
 * weights 0, 1, 4, 5 and so on. */
typedef struct {
    const uint16_t *d;
    const uint8_t (*subs)[RIDGE_PANEL];
    const ridge_quad *quads;
    size_t blocks;
} ridge_int4_span;
extern const ridge_layout ridge_layout_int4;

#define RIDGE_INT4_PACKED_SPAN                                                                               \
    (RIDGE_PANEL * (2 + RIDGE_INT4_SPAN / RIDGE_BLOCK * (size_t)(1 + RIDGE_BLOCK / 2)))

static inline ridge_int4_span ridge_int4_span_of(const void *panel, size_t k, size_t index)
{
    const char *d = (const char *)panel + index * RIDGE_INT4_PACKED_SPAN, *subs = d + 2 * RIDGE_PANEL;
    size_t left = k - index * RIDGE_INT4_SPAN;
    size_t blocks = (left < RIDGE_INT4_SPAN ? left : RIDGE_INT4_SPAN) / RIDGE_BLOCK;
    return (ridge_int4_span){(const uint16_t *)d, (const uint8_t(*)[RIDGE_PANEL])subs,
                             (const ridge_quad *)(subs + (blocks + blocks % 2) * RIDGE_PANEL), blocks};
}

_Static_assert(sizeof(ridge_q4_0_slice) == 288 && sizeof(ridge_q8_0_slice) == 544, "packing adds no bytes");

#endif
