/* GGUF's formats but for q4_0 and q8_0, described alike, so that one set of loops serves all ten.
 *
 * A span of 32 or 256 weights has a float scale d, and may have another, m, for minimums. A span of 256 is cut
 * into groups, each with a whole-number sub and min:
 *
 *   span of 32    weight = d * (code - centre) + (m + centre * d)     the last term only with minimums
 *   span of 256   weight = d * sub * (code - centre) - m * min
 *
 * In the iq4 formats a code is an index into a table. Every variant gives the bits of this, for each span:
 *
 *   sum = fma((float)dot, d * scale, sum)              dot is the exact sum of sub * (code - centre) * q
 *   sum = fma(m + centre * d, the values' sum, sum)    or, in a span of 256,
 *   sum = fma((float)mins, -m * scale, sum)            where mins is the exact sum of min * q
 *
 * Packing adds no bytes. A panel is a run of spans, and each of a span's fields holds all 16 lanes:
 *
 *   span   | halves: 1 or 2 x f16 | the stored subs and mins, four bytes a quad | blocks |
 *   block  | the high plane: 0 to 2 quads | the low plane: 2 or 4 quads |
 *
 * A block's codes are eight quads, numbered j. A plane of w bits holds quad j in its own quad j * w / 8, from
 * bit j * w % 8 of each byte. So a block is read from start to end, and a shift and a mask give any quad. */
#ifndef RIDGE_GEMM_GROUPED_H
#define RIDGE_GEMM_GROUPED_H

#include "kernels/core/common.h"
#include "kernels/formats/a8_sums.h"
#include "kernels/gemm/layouts.h"

typedef enum {
    GROUPED_q4_1,
    GROUPED_q5_0,
    GROUPED_q5_1,
    GROUPED_iq4_nl,
    GROUPED_q2_k,
    GROUPED_q3_k,
    GROUPED_q4_k,
    GROUPED_q5_k,
    GROUPED_q6_k,
    GROUPED_iq4_xs,
} ridge_grouped;

typedef struct {
    const ridge_format *format;
    ridge_grouped id;
    unsigned span, low_bits, high_bits;
    unsigned groups; /* in a span; 0 if it has no subs */
    unsigned run;    /* codes summed before a sub is applied: 16 where 32 would overflow 16-bit halves */
    unsigned centre;
    unsigned halves, sub_quads;
    bool mins, table;
} ridge_grouping;

#define GROUPING(name, ...) [GROUPED_##name] = {&ridge_format_##name, GROUPED_##name, __VA_ARGS__}
// clang-format off
static const ridge_grouping ridge_groupings[] = {
    /*               span low high groups run centre halves quads mins  table */
    GROUPING(q4_1,    32,  4,  0,    0,   32,   8,     2,    0,   true,  false),
    GROUPING(q5_0,    32,  4,  1,    0,   32,  16,     1,    0,   false, false),
    GROUPING(q5_1,    32,  4,  1,    0,   32,  16,     2,    0,   true,  false),
    GROUPING(iq4_nl,  32,  4,  0,    0,   32,   0,     1,    0,   false, true),
    GROUPING(q2_k,   256,  2,  0,   16,   16,   0,     2,    4,   true,  false),
    GROUPING(q3_k,   256,  2,  1,   16,   16,   4,     1,    3,   false, false),
    GROUPING(q4_k,   256,  4,  0,    8,   32,   0,     2,    3,   true,  false),
    GROUPING(q5_k,   256,  4,  1,    8,   16,   0,     2,    3,   true,  false),
    GROUPING(q6_k,   256,  4,  2,   16,   16,  32,     1,    4,   false, false),
    GROUPING(iq4_xs, 256,  4,  0,    8,   16,   0,     2,    1,   false, true), /* half 2: subs' high bits */
};
// clang-format on
#undef GROUPING

/* The format must be one of the ten. */
const ridge_grouping *ridge_grouping_of(const ridge_format *format);

extern const ridge_layout ridge_layout_grouped;

#define RIDGE_HALVES_BYTES (RIDGE_PANEL * sizeof(uint16_t))

RIDGE_INLINE size_t ridge_grouped_header_bytes(const ridge_grouping *g)
{
    return g->halves * RIDGE_HALVES_BYTES + g->sub_quads * sizeof(ridge_quad);
}

RIDGE_INLINE size_t ridge_grouped_block_bytes(const ridge_grouping *g)
{
    return (g->low_bits + g->high_bits) * sizeof(ridge_quad);
}

RIDGE_INLINE size_t ridge_grouped_span_bytes(const ridge_grouping *g)
{
    return ridge_grouped_header_bytes(g) + g->span / RIDGE_BLOCK * ridge_grouped_block_bytes(g);
}

/* A word with the same value in each byte. */
#define RIDGE_BYTES(value) (0x01010101U * (value))

/* Calls X(format, span, tuned) for each. The tuned ones are those of a Q4_K_M file. */
#define RIDGE_EACH_GROUPED(X)                                                                                \
    X(q4_1, 32, false)                                                                                       \
    X(q5_0, 32, true)                                                                                        \
    X(q5_1, 32, false)                                                                                       \
    X(iq4_nl, 32, false)                                                                                     \
    X(q2_k, 256, false)                                                                                      \
    X(q3_k, 256, false)                                                                                      \
    X(q4_k, 256, true)                                                                                       \
    X(q5_k, 256, false)                                                                                      \
    X(q6_k, 256, true)                                                                                       \
    X(iq4_xs, 256, false)

#endif
