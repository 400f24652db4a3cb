/* Floats as sums of bfloat16 terms. Only files that are built with AVX-512 BF16 flags may include this. */
#ifndef RIDGE_CORE_TERMS_BF16_H
#define RIDGE_CORE_TERMS_BF16_H

#include "kernels/core/common.h"

#include <immintrin.h>
#include <stdint.h>

/* The first count of 32 bits. */
RIDGE_INLINE uint32_t bits_below(size_t count)
{
    return count >= 32 ? UINT32_MAX : (1U << count) - 1;
}

/* Of 32 floats, those whose bits are set, with `rest` for the others. */
RIDGE_INLINE void load_32(__m512 x[2], const float *at, uint32_t wanted, float rest)
{
    RIDGE_EACH (v, 2)
        x[v] = _mm512_mask_loadu_ps(_mm512_set1_ps(rest), (__mmask16)(wanted >> 16 * v), at + 16 * v);
}

RIDGE_INLINE __m512i round_32(const __m512 x[2])
{
    return (__m512i)_mm512_cvtne2ps_pbh(x[1], x[0]);
}

/* Writes 32 floats as bf16. With two terms, what that rounding left over follows, as in formats/a16x2.c. */
RIDGE_INLINE void store_terms(void *dst, const __m512 x[2], size_t terms)
{
    const __m512i first = round_32(x);
    _mm512_storeu_si512(dst, first);
    if (terms == 1)
        return;
    /* One permutation widens a vector: the odd words of the result take bf16 0, 1, 2... */
    const __m512i order =
        _mm512_slli_epi32(_mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0), 16);
    __m512 rest[2];
    RIDGE_EACH (v, 2) {
        __m512i words = _mm512_add_epi32(order, _mm512_set1_epi32((int)v << 20));
        rest[v] = _mm512_sub_ps(x[v], (__m512)_mm512_maskz_permutexvar_epi16(0xaaaaaaaa, words, first));
    }
    _mm512_storeu_si512((char *)dst + sizeof first, round_32(rest));
}

/* The same for a row, with zeros up to a multiple of 32. Each 32 take 128 bytes, even with one term. */
RIDGE_INLINE void store_row_terms(void *dst, const float *src, size_t width, size_t terms)
{
    for (size_t i = 0; i < width; i += 32) {
        __m512 x[2];
        load_32(x, src + i, bits_below(width - i), 0);
        store_terms((float *)dst + i, x, terms);
    }
}

#endif
