/* What the grouped formats' loops need of every x86 instruction set, at the width that is being built. */
#ifndef RIDGE_GEMM_GROUPED_X86_H
#define RIDGE_GEMM_GROUPED_X86_H

#include "kernels/formats/grid.h"
#include "kernels/gemm/grouped.h"
#include "kernels/gemm/vector_x86.h"

typedef uint32_t words __attribute__((vector_size(4 * LANES)));

RIDGE_INLINE words load_words(const void *at)
{
    return (words)load_integers(at);
}

RIDGE_INLINE words load_shorts(const void *at)
{
    return (words)INTRINSIC(cvtepu16_epi32)(LOAD_HALVES(at));
}

RIDGE_INLINE words broadcast_word(const void *at)
{
    return (words)broadcast(at);
}

/* The iq4 formats' values, each plus a number. */
RIDGE_INLINE words look_up(words codes, char plus)
{
    const __m128i table = _mm_add_epi8(load_128(ridge_iq4_levels), _mm_set1_epi8(plus));
    return (words)INTRINSIC(shuffle_epi8)(REPEAT_128(table), (integers)codes);
}

/* Codes whose offset is the one that the activations' starts cancel. */
RIDGE_INLINE words lifted(words codes, const ridge_grouping *g)
{
    const unsigned offset = g->groups ? RIDGE_SUMS256_OFFSET : RIDGE_SUMS32_OFFSET;
    return g->centre ? codes + RIDGE_BYTES(offset - g->centre) : codes;
}

/* The signed byte i of each lane, in 32 bits. */
RIDGE_INLINE words signed_byte(words bytes, size_t i)
{
    return (words)INTRINSIC(srai_epi32)((integers)(bytes << (24 - 8 * i)), 24);
}

RIDGE_INLINE floats floats_of(words whole)
{
    return INTRINSIC(cvtepi32_ps)((integers)whole);
}

RIDGE_INLINE floats multiply_add(floats a, floats b, floats c)
{
    return INTRINSIC(fmadd_ps)(a, b, c);
}

#endif
