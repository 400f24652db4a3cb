/* Small pieces for every AVX2 variant. Only files that are built with AVX2 flags may include this. */
#ifndef RIDGE_CORE_AVX2_H
#define RIDGE_CORE_AVX2_H

#include "kernels/core/common.h"
#include "kernels/formats/half.h"

#include <immintrin.h>

RIDGE_INLINE __m256i load_256(const void *at)
{
    return _mm256_loadu_si256((const __m256i_u *)at);
}

RIDGE_INLINE __m128i load_128(const void *at)
{
    return _mm_loadu_si128((const __m128i_u *)at);
}

RIDGE_INLINE void store_256(void *at, __m256i v)
{
    _mm256_storeu_si256((__m256i_u *)at, v);
}

RIDGE_INLINE void store_128(void *at, __m128i v)
{
    _mm_storeu_si128((__m128i_u *)at, v);
}

/* Four bytes in every lane. From memory this is a plain load, and takes no arithmetic unit. */
RIDGE_INLINE __m256i broadcast_32(const void *at)
{
    return _mm256_castps_si256(_mm256_set1_ps(ridge_load_float(at)));
}

RIDGE_INLINE __m256 load_f16(const void *at)
{
    return _mm256_cvtph_ps(load_128(at));
}

RIDGE_INLINE __m256 load_bf16(const void *at)
{
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load_128(at)), 16));
}

RIDGE_INLINE __m128i round_to_bf16(__m256 x)
{
    __m256i bits = _mm256_castps_si256(x), upper = _mm256_srli_epi32(bits, 16);
    __m256i bias = _mm256_add_epi32(_mm256_and_si256(upper, _mm256_set1_epi32(1)), _mm256_set1_epi32(0x7fff));
    __m256i rounded = _mm256_blendv_epi8(_mm256_srli_epi32(_mm256_add_epi32(bits, bias), 16),
                                         _mm256_or_si256(upper, _mm256_set1_epi32(0x40)),
                                         _mm256_castps_si256(_mm256_cmp_ps(x, x, _CMP_UNORD_Q)));
    return _mm_packus_epi32(_mm256_castsi256_si128(rounded), _mm256_extracti128_si256(rounded, 1));
}

RIDGE_INLINE __m256 load_i8(const void *at)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i_u *)at)));
}

/* All ones in the lanes before count. */
RIDGE_INLINE __m256i lanes_below(ptrdiff_t count)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* The first count floats, up to 8, with zeros after them. Nothing past them is touched. */
RIDGE_INLINE __m256 load_some(const float *at, size_t count)
{
    return count >= 8 ? _mm256_loadu_ps(at) : _mm256_maskload_ps(at, lanes_below((ptrdiff_t)count));
}

RIDGE_INLINE void store_some(float *at, __m256 v, size_t count)
{
    if (count >= 8)
        _mm256_storeu_ps(at, v);
    else
        _mm256_maskstore_ps(at, lanes_below((ptrdiff_t)count), v);
}

RIDGE_INLINE __m256 magnitude(__m256 v)
{
    return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), v);
}

RIDGE_INLINE float sum_lanes(__m256 v)
{
    __m128 s = _mm_add_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    s = _mm_add_ps(s, _mm_movehl_ps(s, s));
    return _mm_cvtss_f32(_mm_add_ss(s, _mm_movehdup_ps(s)));
}

RIDGE_INLINE float max_lanes(__m256 v)
{
    __m128 s = _mm_max_ps(_mm256_castps256_ps128(v), _mm256_extractf128_ps(v, 1));
    s = _mm_max_ps(s, _mm_movehl_ps(s, s));
    return _mm_cvtss_f32(_mm_max_ss(s, _mm_movehdup_ps(s)));
}

#define RIDGE_LOG2_E 1.44269504F

/* 2^x for x up to 127, to a relative 2e-7. It is exactly 0 from -127 down, exactly 1 at 0, and keeps a NaN.
 * The polynomial is a minimax fit on [-1/2, 1/2]. */
RIDGE_INLINE __m256 exp2_lanes(__m256 x)
{
    const __m256 shifter = _mm256_set1_ps(0x1.8p23F + 127); /* leaves the biased exponent in the low bits */
    x = _mm256_max_ps(_mm256_set1_ps(-127), x);
    __m256 shifted = _mm256_add_ps(x, shifter);
    __m256 f = _mm256_sub_ps(x, _mm256_sub_ps(shifted, shifter));
    __m256 p = _mm256_fmadd_ps(_mm256_set1_ps(0.00132647387F), f, _mm256_set1_ps(0.00967151667F));
    p = _mm256_fmadd_ps(p, f, _mm256_set1_ps(0.0555073375F));
    p = _mm256_fmadd_ps(p, f, _mm256_set1_ps(0.24022242F));
    p = _mm256_fmadd_ps(p, f, _mm256_set1_ps(0.693146978F));
    p = _mm256_fmadd_ps(p, f, _mm256_set1_ps(1));
    return _mm256_mul_ps(p, _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(shifted), 23)));
}

#endif
