/* A block of 32 floats in four AVX2 registers: the vector twins of formats/block.h. */
#ifndef RIDGE_DEQUANT_BLOCK_AVX2_H
#define RIDGE_DEQUANT_BLOCK_AVX2_H

#include "kernels/core/avx2.h"
#include "kernels/dequant/kernel.h"
#include "kernels/formats/block.h"

RIDGE_INLINE void load_block(__m256 x[4], const float *src)
{
    RIDGE_EACH (i, 4)
        x[i] = _mm256_loadu_ps(src + 8 * i);
}

/* Of two magnitudes. Comparing them as integers puts NaN above all others. */
RIDGE_INLINE __m256 larger(__m256 a, __m256 b)
{
    return _mm256_castsi256_ps(_mm256_max_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b)));
}

RIDGE_INLINE __m256 largest_by_lane(const __m256 x[4])
{
    return larger(larger(magnitude(x[0]), magnitude(x[1])), larger(magnitude(x[2]), magnitude(x[3])));
}

/* Lanes 0, 1, 4 and 5 hold one half of a block, and the rest the other. These exchange lanes within halves.
 */
RIDGE_INLINE __m256 swap_sides(__m256 v)
{
    return _mm256_permute2f128_ps(v, v, 1);
}

RIDGE_INLINE __m256 swap_neighbours(__m256 v)
{
    return _mm256_permute_ps(v, _MM_SHUFFLE(2, 3, 0, 1));
}

RIDGE_INLINE __m256 largest_by_half(__m256 v)
{
    v = larger(v, swap_sides(v));
    return larger(v, swap_neighbours(v));
}

RIDGE_INLINE float largest_lane(__m256 v)
{
    v = largest_by_half(v);
    return _mm256_cvtss_f32(larger(v, _mm256_permute_ps(v, _MM_SHUFFLE(1, 0, 3, 2))));
}

/* Each lane gets the sum of squares of its half. */
RIDGE_INLINE __m256 half_squares(const __m256 x[4])
{
    __m256 sum = _mm256_add_ps(_mm256_add_ps(_mm256_mul_ps(x[0], x[0]), _mm256_mul_ps(x[1], x[1])),
                               _mm256_add_ps(_mm256_mul_ps(x[2], x[2]), _mm256_mul_ps(x[3], x[3])));
    sum = _mm256_add_ps(sum, swap_sides(sum));
    return _mm256_add_ps(sum, swap_neighbours(sum));
}

RIDGE_INLINE void round_block(__m256i q[4], const __m256 x[4], __m256 factor)
{
    RIDGE_EACH (i, 4)
        q[i] = _mm256_cvtps_epi32(_mm256_mul_ps(x[i], factor));
}

RIDGE_INLINE __m256i pack_bytes(const __m256i q[4])
{
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(q[0], q[1]), _mm256_packs_epi32(q[2], q[3]));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

RIDGE_INLINE void store_nibbles(uint8_t dst[16], const __m256i codes[4])
{
    __m256i bytes = pack_bytes(codes);
    store_128(dst, _mm_or_si128(_mm256_castsi256_si128(bytes),
                                _mm_slli_epi16(_mm256_extracti128_si256(bytes, 1), 4)));
}

/* The 32 codes, less 8. */
RIDGE_INLINE void load_levels(__m256i levels[4], const uint8_t src[16])
{
    RIDGE_EACH (i, 4) {
        __m256i bytes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)(src + 8 * (i % 2))));
        __m256i codes = i < 2 ? _mm256_and_si256(bytes, _mm256_set1_epi32(15)) : _mm256_srli_epi32(bytes, 4);
        levels[i] = _mm256_sub_epi32(codes, _mm256_set1_epi32(8));
    }
}

#endif
