/* The grouped formats on AVX2. A run is summed in 16 bits, and its sub rides on the widening to 32.
 *
 * A half of a run is at most 16 * 15 * 127 for q4_k, 16 * 16 * 127 for the spans of 32, and 8 * 32 * 127 for
 * the rest. Centred codes get there by way of sums that wrap. The iq4 formats' values are whole bytes, so
 * they give their signs to the activations, and each pair of products is widened at once. */
#include "kernels/gemm/grouped_x86.h"

#define GROUPED_ROWS 4

#include "kernels/gemm/grouped_tiles.h"

RIDGE_INLINE words operand_of(words codes, const ridge_grouping *g)
{
    return g->table ? look_up(codes, 0) : lifted(codes, g);
}

RIDGE_INLINE words first_partial(const ridge_a8_start *start, const ridge_grouping *g)
{
    return g->centre ? broadcast_word(start->halves) : (words){0};
}

RIDGE_INLINE words join_pairs(words a, words b)
{
    return (words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

/* In assembly, because compilers reassociate integer sums, and then run out of registers. */
RIDGE_INLINE words add_products(words partial, words operand, const char *block, size_t j,
                                const ridge_grouping *g)
{
    words pairs, values = broadcast_word(block + 4 * j);
    if (g->table)
        __asm__ volatile("vpsignb %2, %3, %1\n\tvpmaddubsw %1, %4, %1\n\tvpmaddwd %5, %1, %1\n\t"
                         "vpaddd %1, %0, %0"
                         : "+x"(partial), "=&x"(pairs)
                         : "x"(operand), "x"(values), "x"(_mm256_abs_epi8((__m256i)operand)),
                           "xm"(_mm256_set1_epi16(1)));
    else if (!g->centre && j % (g->run / 4) == 0)
        __asm__ volatile("vpmaddubsw %2, %1, %0" : "=x"(partial) : "x"(operand), "x"(values));
    else
        __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                         : "+x"(partial), "=&x"(pairs)
                         : "x"(operand), "x"(values));
    return partial;
}

/* For 16-bit sums, the byte is in both halves of its lane. */
RIDGE_INLINE words factor_of(words bytes, size_t i, const ridge_grouping *g)
{
    if (g->table)
        return signed_byte(bytes, i);
    const words places = ((words){0, 4, 8, 12, 0, 4, 8, 12} + (unsigned)i) * RIDGE_BYTES(1);
    return (words)_mm256_srai_epi16(_mm256_shuffle_epi8((__m256i)bytes, (__m256i)places), 8);
}

RIDGE_INLINE words widened(words partial, const ridge_grouping *g)
{
    return g->table ? partial : join_pairs(partial, (words)_mm256_set1_epi16(1));
}

RIDGE_INLINE words add_run(words dots, words partial, words factor, const ridge_grouping *g)
{
    return dots + (g->table ? partial * factor : join_pairs(partial, factor));
}

RIDGE_INLINE words add_pairs(words dots, words pairs, const int16_t *pair)
{
    return dots + join_pairs(pairs, broadcast_word(pair));
}

#define WHOLE_BYTES(weights) (GROUPED_##weights == GROUPED_iq4_nl || GROUPED_##weights == GROUPED_iq4_xs)
#define VARIANT(weights, span, tuned)                                                                        \
    GROUPED_VARIANT(weights, span, tuned, avx2_4x16,                                                         \
                    WHOLE_BYTES(weights) ? RIDGE_ARITH_INT8 : RIDGE_ARITH_INT8_NARROW,                       \
                    .summary = WHOLE_BYTES(weights) ? "looks codes up, and widens each pair of products"     \
                                                    : "sums a group in 16 bits",                             \
                    .needs = RIDGE_CPU_AVX2, .priority = 20)
RIDGE_EACH_GROUPED(VARIANT)
