/* Reads the fields of a packed span (grouped.h), as words of four bytes.
 *
 * The including file first defines `words`, either one uint32_t or a vector of them, with load_words(), and
 * load_shorts(), which widens 16 bits for each. */
#ifndef RIDGE_GEMM_GROUPED_FIELDS_H
#define RIDGE_GEMM_GROUPED_FIELDS_H

#include "kernels/gemm/grouped.h"

/* Subtracts from each byte, with no borrow between them. The bytes start under 128, and end signed. */
RIDGE_INLINE words less_in_bytes(words bytes, unsigned amount)
{
    return (bytes + RIDGE_BYTES(128 - amount)) ^ RIDGE_BYTES(128);
}

/* `count` bits of each byte, moved from one place in it to another. */
RIDGE_INLINE words move_bits(words bytes, size_t from, size_t to, size_t count)
{
    return (from >= to ? bytes >> (from - to) : bytes << (to - from)) &
           RIDGE_BYTES(((1U << count) - 1) << to);
}

/* Quad j of a block's codes. `block` points at the first lane wanted, and its quads are `stride` apart. */
RIDGE_INLINE words codes_in(const char *block, size_t stride, size_t j, const ridge_grouping *g)
{
    words codes = {0};
    RIDGE_EACH (i, 3) {
        const ridge_code_term term = ridge_code_terms[g->bits][j][i];
        if (term.own)
            codes ^= load_words(block + term.quad * stride) >> term.shift;
    }
    return codes & RIDGE_BYTES((1U << g->bits) - 1);
}

RIDGE_INLINE words codes_of(const char *block, size_t j, const ridge_grouping *g)
{
    return codes_in(block, sizeof(ridge_quad), j, g);
}

RIDGE_INLINE words sub_quad(const char *span, size_t lane, size_t i, const ridge_grouping *g)
{
    return load_words(span + g->halves * RIDGE_HALVES_BYTES + i * sizeof(ridge_quad) + 4 * lane);
}

/* q4_k's and q5_k's 6-bit numbers: the subs, or the mins. */
RIDGE_INLINE words sixes_of(const char *span, size_t lane, size_t i, bool mins, const ridge_grouping *g)
{
    const words own = sub_quad(span, lane, mins, g);
    return i == 0 ? move_bits(own, 0, 0, 6)
                  : move_bits(sub_quad(span, lane, 2, g), mins ? 4 : 0, 0, 4) | move_bits(own, 6, 4, 2);
}

/* Puts each of the four lowest fields of a word in a byte of its own. */
RIDGE_INLINE words spread_fields(words fields, size_t bits)
{
    words bytes = {0};
    RIDGE_EACH (i, 4)
        bytes |= (fields >> i * bits & ((1U << bits) - 1)) << 8 * i;
    return bytes;
}

/* The subs of groups 4i to 4i + 3, as signed bytes. */
RIDGE_INLINE words subs_of(const char *span, size_t lane, size_t i, const ridge_grouping *g)
{
    switch (g->id) {
    case GROUPED_q2_k:
        return move_bits(sub_quad(span, lane, i, g), 0, 0, 4);
    case GROUPED_q3_k:
        return less_in_bytes(move_bits(sub_quad(span, lane, i % 2, g), i / 2 * 4, 0, 4) |
                                 move_bits(sub_quad(span, lane, 2, g), 2 * i, 4, 2),
                             32);
    case GROUPED_q6_k:
        return sub_quad(span, lane, i, g);
    case GROUPED_iq4_xs:
        return less_in_bytes(spread_fields(sub_quad(span, lane, 0, g) >> 16 * i, 4) |
                                 spread_fields(load_shorts(span + RIDGE_HALVES_BYTES + 2 * lane) >> 8 * i, 2)
                                     << 4,
                             32);
    default:
        return sixes_of(span, lane, i, false, g);
    }
}

/* Their mins. */
RIDGE_INLINE words mins_of(const char *span, size_t lane, size_t i, const ridge_grouping *g)
{
    return g->id == GROUPED_q2_k ? move_bits(sub_quad(span, lane, i, g), 4, 0, 4)
                                 : sixes_of(span, lane, i, true, g);
}

#endif
