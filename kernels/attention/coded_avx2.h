/* What coded.h asks of AVX2. Twelve sums, two vectors of codes, a pair and a product fill the registers. */
#ifndef RIDGE_ATTENTION_CODED_AVX2_H
#define RIDGE_ATTENTION_CODED_AVX2_H

#include "kernels/attention/float_avx2.h"

#define LANES 8
#define ROWS 6
#define WITH_ROWS RIDGE_WITH_COUNT_6
#define to_weights softmax_row

#include "kernels/attention/coded_vectors.h"

typedef ints pair_sums;

/* In assembly, since compilers regroup the additions, and then spill. */
RIDGE_INLINE pair_sums add_pairs(pair_sums sums, const int16_t pair[2], words codes)
{
    ints products;
    __asm__ volatile("vpmaddwd %3, %2, %1\n vpaddd %1, %0, %0"
                     : "+x"(sums), "=x"(products)
                     : "x"(broadcast_32(pair)), "x"(codes));
    return sums;
}

RIDGE_INLINE floats total_of(pair_sums sums)
{
    return _mm256_cvtepi32_ps((__m256i)sums);
}

RIDGE_INLINE ints larger_ints(ints a, ints b)
{
    return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

RIDGE_INLINE int32_t largest_int(ints x)
{
    __m128i most = _mm_max_epi32(_mm256_castsi256_si128((__m256i)x), _mm256_extracti128_si256((__m256i)x, 1));
    most = _mm_max_epi32(most, _mm_shuffle_epi32(most, 0x4e));
    return _mm_cvtsi128_si32(_mm_max_epi32(most, _mm_shuffle_epi32(most, 0xb1)));
}

RIDGE_INLINE floats scales_at(const char *halves)
{
    return load_f16(halves);
}

RIDGE_INLINE void round_run(int16_t to[16], const float x[16], float factor)
{
    const __m256i packed = _mm256_packs_epi32(_mm256_cvtps_epi32(_mm256_load_ps(x) * factor),
                                              _mm256_cvtps_epi32(_mm256_load_ps(x + 8) * factor));
    store_256(to, _mm256_permute4x64_epi64(packed, 0xd8));
}

#include "kernels/attention/coded.h"

#endif
