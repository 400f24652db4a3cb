/* What the AVX2 quantizers of activations share. They run before every GEMM, so they are on the hot path. */
#ifndef RIDGE_DEQUANT_A8_AVX2_H
#define RIDGE_DEQUANT_A8_AVX2_H

#include "kernels/dequant/block_avx2.h"
#include "kernels/formats/a8.h"

RIDGE_INLINE __m256 pairs_reach_by_lane(const __m256 x[4])
{
    __m256 reach = largest_by_lane(x);
    for (size_t i = 0; i < 4; i += 2) {
        __m256 pairs = _mm256_add_ps(_mm256_shuffle_ps(x[i], x[i + 1], _MM_SHUFFLE(2, 0, 2, 0)),
                                     _mm256_shuffle_ps(x[i], x[i + 1], _MM_SHUFFLE(3, 1, 3, 1)));
        reach = larger(reach, magnitude(pairs));
    }
    return reach;
}

/* Writes a block's codes, and returns the sum of each half's: one in lane 0, the other in lane 2. */
RIDGE_INLINE __m128i store_codes(int8_t dst[RIDGE_BLOCK], const __m256 x[4], float inverse)
{
    __m256i q[4];
    round_block(q, x, _mm256_set1_ps(inverse));
    store_256(dst, pack_bytes(q));
    __m256i lanes = _mm256_add_epi32(_mm256_add_epi32(q[0], q[1]), _mm256_add_epi32(q[2], q[3]));
    __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
    return _mm_add_epi32(sums, _mm_srli_epi64(sums, 32));
}

/* Stores two int16 that cancel the weights' offset, given the sums from store_codes(). */
RIDGE_INLINE void store_starts(void *dst, __m128i sums, short offset)
{
    __m128i both = _mm_shuffle_epi8(sums, _mm_cvtsi32_si128(0x09080100));
    _mm_storeu_si32(dst, _mm_mullo_epi16(both, _mm_set1_epi16((short)-offset)));
}

/* The twin of ridge_a8_finish(). */
RIDGE_INLINE void finish_a8(void *dst, const float *src, size_t width, float scale, short offset)
{
    if (!ridge_a8_store_scale(dst, width, scale))
        return;
    /* Sub-scales first, in a loop of their own: two divisions in a row would stall the codes behind them. */
    ridge_a8_block *blocks = dst;
    for (size_t b = 0; b < width / RIDGE_BLOCK; b++) {
        __m128 sub = _mm_ceil_ps(_mm_set_ss(ridge_load_float(blocks[b].sub) / scale));
        sub = _mm_min_ss(_mm_max_ss(sub, _mm_set_ss(1)), _mm_set_ss(RIDGE_A8_MAX_SUB));
        float inverse = 1 / (scale * _mm_cvtss_f32(sub));
        memcpy(blocks[b].start, &inverse, sizeof inverse);
        _mm_storeu_si32(blocks[b].sub, _mm_shufflelo_epi16(_mm_cvtps_epi32(sub), 0));
    }
    for (size_t b = 0; b < width / RIDGE_BLOCK; b++) {
        __m256 x[4];
        load_block(x, src + b * RIDGE_BLOCK);
        store_starts(blocks[b].start, store_codes(blocks[b].q, x, ridge_load_float(blocks[b].start)), offset);
    }
}

#endif
