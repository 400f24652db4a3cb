/* A block of 32 floats in two AVX-512 registers: the vector twins of formats/block.h. Lanes 0 and 1 of every
 * four hold one half of the block, and lanes 2 and 3 the other. */
#ifndef RIDGE_DEQUANT_BLOCK_AVX512_H
#define RIDGE_DEQUANT_BLOCK_AVX512_H

#include "kernels/core/avx512.h"
#include "kernels/dequant/kernel.h"
#include "kernels/formats/block.h"

#define SECOND_HALF ((__mmask16)0xcccc)

typedef struct {
    __m512 low, high;
} block_floats;

typedef struct {
    __m512i low, high;
} block_codes;

RIDGE_INLINE block_floats load_block(const float *src)
{
    return (block_floats){_mm512_loadu_ps(src), _mm512_loadu_ps(src + 16)};
}

/* Of two magnitudes. Comparing them as integers puts NaN above all others. */
RIDGE_INLINE __m512 larger(__m512 a, __m512 b)
{
    return (__m512)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

RIDGE_INLINE __m512 largest_by_lane(block_floats x)
{
    return larger(_mm512_abs_ps(x.low), _mm512_abs_ps(x.high));
}

RIDGE_INLINE float largest_lane(__m512 v)
{
    return ridge_bits_float((uint32_t)_mm512_reduce_max_epi32((__m512i)v));
}

/* Lane i takes lane i ^ distance, for a distance of 8, 4 or 1. All stay within their half of the block. */
RIDGE_INLINE __m512 swap_lanes(__m512 v, int distance)
{
    return distance == 8   ? _mm512_shuffle_f32x4(v, v, _MM_SHUFFLE(1, 0, 3, 2))
           : distance == 4 ? _mm512_shuffle_f32x4(v, v, _MM_SHUFFLE(2, 3, 0, 1))
                           : _mm512_permute_ps(v, _MM_SHUFFLE(2, 3, 0, 1));
}

/* Each lane gets the sum of squares of its half, added in the order of ridge_half_squares(). */
RIDGE_INLINE __m512 half_squares(block_floats x)
{
    __m512 low = x.low * x.low, high = x.high * x.high;
    __m512 sum = (low + swap_lanes(low, 8)) + (high + swap_lanes(high, 8));
    sum += swap_lanes(sum, 4);
    return sum + swap_lanes(sum, 1);
}

RIDGE_INLINE block_codes round_block(block_floats x, float factor)
{
    return (block_codes){_mm512_cvtps_epi32(x.low * factor), _mm512_cvtps_epi32(x.high * factor)};
}

/* Packing works within 128 bits, so it leaves groups of four bytes to be put in order. */
RIDGE_INLINE void store_bytes(void *dst, block_codes q)
{
    const __m512i order = _mm512_castsi256_si512(_mm256_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13));
    __m512i words = _mm512_packs_epi32(q.low, q.high);
    store_256(dst, _mm512_castsi512_si256(_mm512_permutexvar_epi32(order, _mm512_packs_epi16(words, words))));
}

RIDGE_INLINE block_codes load_bytes(const int8_t *src)
{
    return (block_codes){_mm512_cvtepi8_epi32(load_128(src)), _mm512_cvtepi8_epi32(load_128(src + 16))};
}

RIDGE_INLINE void store_nibbles(uint8_t dst[16], block_codes codes)
{
    store_128(dst, _mm512_cvtepi32_epi8(codes.low | _mm512_slli_epi32(codes.high, 4)));
}

/* The 32 codes, less 8. */
RIDGE_INLINE block_codes load_levels(const uint8_t src[16])
{
    const __m512i bytes = _mm512_cvtepu8_epi32(load_128(src)), eight = _mm512_set1_epi32(8);
    return (block_codes){_mm512_sub_epi32(bytes & _mm512_set1_epi32(15), eight),
                         _mm512_sub_epi32(_mm512_srli_epi32(bytes, 4), eight)};
}

RIDGE_INLINE void store_scaled(float *dst, block_codes q, float scale)
{
    _mm512_storeu_ps(dst, _mm512_cvtepi32_ps(q.low) * scale);
    _mm512_storeu_ps(dst + 16, _mm512_cvtepi32_ps(q.high) * scale);
}

#endif
