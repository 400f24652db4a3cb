/* GGUF's formats but for q4_0 and q8_0, described alike, so that one set of loops serves all ten.
 *
 * A span of 32 or 256 weights has a float scale d, and may have another, m, for minimums. A span of 256 is
 * cut into groups, each with a whole-number sub and min:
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
 *   block  | a quad for each bit of a code |
 *
 * See ridge_code_terms for how a block holds its eight quads of codes. */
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
    unsigned span, bits;
    unsigned groups; /* in a span; 0 if it has no subs */
    unsigned run;    /* codes summed before a sub is applied: 16 where 32 would overflow 16-bit halves */
    unsigned centre;
    unsigned halves, sub_quads;
    bool mins, table;
} ridge_grouping;

#define GROUPING(name, ...) [GROUPED_##name] = {&ridge_format_##name, GROUPED_##name, __VA_ARGS__}
// clang-format off
static const ridge_grouping ridge_groupings[] = {
    /*               span bits groups run centre halves quads mins  table */
    GROUPING(q4_1,    32,  4,    0,   32,   8,     2,    0,   true,  false),
    GROUPING(q5_0,    32,  5,    0,   32,  16,     1,    0,   false, false),
    GROUPING(q5_1,    32,  5,    0,   32,  16,     2,    0,   true,  false),
    GROUPING(iq4_nl,  32,  4,    0,   32,   0,     1,    0,   false, true),
    GROUPING(q2_k,   256,  2,   16,   16,   0,     2,    4,   true,  false),
    GROUPING(q3_k,   256,  3,   16,   16,   4,     1,    3,   false, false),
    GROUPING(q4_k,   256,  4,    8,   32,   0,     2,    3,   true,  false),
    GROUPING(q5_k,   256,  5,    8,   16,   0,     2,    3,   true,  false),
    GROUPING(q6_k,   256,  6,   16,   16,  32,     1,    4,   false, false),
    GROUPING(iq4_xs, 256,  4,    8,   16,   0,     2,    1,   false, true), /* half 2: subs' high bits */
};
#undef GROUPING

/* Quad j of a block's codes is the exclusive or of up to three of its stored quads, each shifted right as a
 * 32-bit word, with every byte then cut to the width of a code. Most codes lie whole in one byte. The others
 * are gathered from the bits left over, which a term calls its own. What else the shifts drag in belongs to
 * earlier codes, so packing cancels it in advance, and no term needs a mask. */
typedef struct {
    uint8_t quad, shift, own;
} ridge_code_term;

static const ridge_code_term ridge_code_terms[7][8][3] = {
    [2] = {{{0, 0, 0x03}}, {{0, 2, 0x0c}}, {{0, 4, 0x30}}, {{0, 6, 0xc0}},
           {{1, 0, 0x03}}, {{1, 2, 0x0c}}, {{1, 4, 0x30}}, {{1, 6, 0xc0}}},
    [3] = {{{0, 0, 0x07}}, {{0, 3, 0x38}}, {{1, 0, 0x07}}, {{1, 3, 0x38}}, {{2, 0, 0x07}}, {{2, 3, 0x38}},
           {{0, 5, 0xc0}, {2, 7, 0x80}}, {{1, 5, 0xc0}, {2, 6, 0x40}}},
    [4] = {{{0, 0, 0x0f}}, {{0, 4, 0xf0}}, {{1, 0, 0x0f}}, {{1, 4, 0xf0}},
           {{2, 0, 0x0f}}, {{2, 4, 0xf0}}, {{3, 0, 0x0f}}, {{3, 4, 0xf0}}},
    [5] = {{{0, 0, 0x1f}}, {{1, 0, 0x1f}}, {{0, 3, 0xe0}, {1, 6, 0xc0}},
           {{2, 0, 0x1f}}, {{3, 0, 0x1f}}, {{2, 3, 0xe0}, {3, 6, 0xc0}},
           {{4, 0, 0x1f}}, {{4, 3, 0xe0}, {1, 5, 0x20}, {3, 4, 0x20}}},
    [6] = {{{0, 0, 0x3f}}, {{1, 0, 0x3f}}, {{2, 0, 0x3f}}, {{0, 2, 0xc0}, {1, 4, 0xc0}, {2, 6, 0xc0}},
           {{3, 0, 0x3f}}, {{4, 0, 0x3f}}, {{5, 0, 0x3f}}, {{3, 2, 0xc0}, {4, 4, 0xc0}, {5, 6, 0xc0}}},
};
// clang-format on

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
    return g->bits * sizeof(ridge_quad);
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
