/* Small pieces for every AVX-512 variant. Names end in 16, the lanes, where core/avx2.h has a twin. */
#ifndef RIDGE_CORE_AVX512_H
#define RIDGE_CORE_AVX512_H

#include "kernels/core/avx2.h"

/* The lanes before count. */
RIDGE_INLINE __mmask16 mask_below(size_t count)
{
    return count >= 16 ? 0xffff : (__mmask16)((1U << count) - 1);
}

RIDGE_INLINE __m512 widen_bf16(__m256i halves)
{
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16));
}

/* The twin of ridge_to_bf16(). vcvtneps2bf16 is not: it flushes subnormals. */
RIDGE_INLINE __m256i round_to_bf16_16(__m512 x)
{
    __m512i bits = _mm512_castps_si512(x), bias = _mm512_set1_epi32(0x7fff);
    __mmask16 odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(1 << 16));
    __m512i rounded = _mm512_add_epi32(bits, _mm512_mask_set1_epi32(bias, odd, 0x8000));
    rounded = _mm512_mask_or_epi32(rounded, _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q), bits,
                                   _mm512_set1_epi32(0x40 << 16));
    return _mm512_cvtepi32_epi16(_mm512_srli_epi32(rounded, 16));
}

/* c[0] * x^(count - 1) + ... + c[count - 1] */
RIDGE_INLINE __m512 polynomial_16(__m512 x, const float c[], size_t count)
{
    __m512 sum = _mm512_set1_ps(c[0]);
    RIDGE_EACH (i, count - 1)
        sum = _mm512_fmadd_ps(sum, x, _mm512_set1_ps(c[i + 1]));
    return sum;
}

/* 2^x, as exp2_lanes() has it, but exactly 0 from -126 down: a subnormal would slow whatever multiplies it.
 */
RIDGE_INLINE __m512 exp2_16(__m512 x)
{
    static const float fit[] = {0.00132647387F, 0.00967151667F, 0.0555073375F, 0.24022242F, 0.693146978F, 1};
    __m512 fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
    __mmask16 normal = _mm512_cmp_ps_mask(x, _mm512_set1_ps(-126), _CMP_NLE_UQ);
    return _mm512_maskz_scalef_ps(normal, polynomial_16(fraction, fit, RIDGE_COUNT(fit)),
                                  _mm512_sub_ps(x, fraction));
}

#endif
