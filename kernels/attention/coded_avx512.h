/* What coded.h asks of AVX-512. A line of a panel is one vector. */
#ifndef RIDGE_ATTENTION_CODED_AVX512_H
#define RIDGE_ATTENTION_CODED_AVX512_H

#include "kernels/attention/float_avx512.h"

#define LANES 16
#define ROWS 8
#define WITH_ROWS RIDGE_WITH_COUNT_8
#define to_weights softmax_row_16

#include "kernels/attention/coded_vectors.h"

typedef ints pair_sums;

RIDGE_INLINE pair_sums add_pairs(pair_sums sums, const int16_t pair[2], words codes)
{
    sums += (ints)_mm512_madd_epi16((__m512i)_mm512_set1_ps(ridge_load_float(pair)), (__m512i)codes);
    __asm__ volatile("" : "+v"(sums)); /* as in coded_avx2.h */
    return sums;
}

RIDGE_INLINE floats total_of(pair_sums sums)
{
    return _mm512_cvtepi32_ps((__m512i)sums);
}

RIDGE_INLINE ints larger_ints(ints a, ints b)
{
    return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

RIDGE_INLINE int32_t largest_int(ints x)
{
    return _mm512_reduce_max_epi32((__m512i)x);
}

RIDGE_INLINE floats scales_at(const char *halves)
{
    return load_elements_16(halves, AS_F16);
}

RIDGE_INLINE void round_run(int16_t to[16], const float x[16], float factor)
{
    store_256(to, _mm512_cvtsepi32_epi16(_mm512_cvtps_epi32(_mm512_load_ps(x) * factor)));
}

#include "kernels/attention/coded.h"

#endif
