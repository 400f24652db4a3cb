/* The grouped formats with vpdpbusd, at the width that is being built. A run's sums are 32 bits wide, so its
 * sub takes a vpmulld. */
#ifndef RIDGE_GEMM_GROUPED_VNNI_H
#define RIDGE_GEMM_GROUPED_VNNI_H

#include "kernels/gemm/grouped_x86.h"
#include "kernels/gemm/vnni.h"

#define GROUPED_ROWS TILE_ROWS

#include "kernels/gemm/grouped_tiles.h"

RIDGE_INLINE words operand_of(words codes, const ridge_grouping *g)
{
    return g->table ? look_up(codes, (char)128) : lifted(codes, g);
}

RIDGE_INLINE words first_partial(const ridge_a8_start *start, const ridge_grouping *g)
{
    if (g->table)
        return broadcast_word(&start->whole) *
               (128 / (g->groups ? RIDGE_SUMS256_OFFSET : RIDGE_SUMS32_OFFSET));
    return g->centre ? broadcast_word(&start->whole) : (words){0};
}

RIDGE_INLINE words add_products(words partial, words operand, const char *block, size_t j,
                                const ridge_grouping *g)
{
    (void)g;
    DOT("vpdpbusd", partial, operand, broadcast_word(block + 4 * j));
    return partial;
}

RIDGE_INLINE words factor_of(words bytes, size_t i, const ridge_grouping *g)
{
    (void)g;
    return signed_byte(bytes, i);
}

RIDGE_INLINE words widened(words partial, const ridge_grouping *g)
{
    (void)g;
    return partial;
}

RIDGE_INLINE words add_run(words dots, words partial, words factor, const ridge_grouping *g)
{
    (void)g;
    return dots + partial * factor;
}

RIDGE_INLINE words add_pairs(words dots, words pairs, const int16_t *pair)
{
    DOT("vpdpwssd", dots, pairs, broadcast_word(pair));
    return dots;
}

#endif
