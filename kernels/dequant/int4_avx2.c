/* Each lane carries its own half's sub-scale, so both halves of a block are searched at once. */
#include "kernels/dequant/block_avx2.h"
#include "kernels/formats/int4.h"

static __m256 clamp(__m256 x, float low, float high)
{
    return _mm256_min_ps(_mm256_max_ps(x, _mm256_set1_ps(low)), _mm256_set1_ps(high));
}

RIDGE_INLINE __m256 steps_by_lane(const __m256 x[4])
{
    __m256 steps[4];
    RIDGE_EACH (i, 4)
        steps[i] = _mm256_max_ps(_mm256_mul_ps(x[i], _mm256_set1_ps(RIDGE_INT4_UP)),
                                 _mm256_mul_ps(x[i], _mm256_set1_ps(RIDGE_INT4_DOWN)));
    return largest_by_lane(steps);
}

static __m256i level_of(__m256 x, __m256 step)
{
    return _mm256_cvtps_epi32(clamp(_mm256_mul_ps(x, _mm256_div_ps(_mm256_set1_ps(1), step)), -8, 7));
}

static void quantize_block(ridge_int4_block *block, const float *src, __m256 d)
{
    __m256 x[4], best_sub = _mm256_set1_ps(1), best_error = _mm256_set1_ps(INFINITY);
    load_block(x, src);
    __m256 first = _mm256_ceil_ps(_mm256_div_ps(largest_by_half(steps_by_lane(x)), d));
    for (int attempt = 0; attempt < RIDGE_INT4_TRIES; attempt++) {
        __m256 sub = clamp(_mm256_sub_ps(first, _mm256_set1_ps((float)attempt)), 1, RIDGE_INT4_MAX_SUB);
        __m256 step = _mm256_mul_ps(d, sub), misses[4];
        RIDGE_EACH (i, 4)
            misses[i] = _mm256_sub_ps(x[i], _mm256_mul_ps(step, _mm256_cvtepi32_ps(level_of(x[i], step))));
        __m256 error = half_squares(misses);
        best_sub = _mm256_blendv_ps(best_sub, sub, _mm256_cmp_ps(error, best_error, _CMP_LT_OQ));
        best_error = _mm256_min_ps(error, best_error);
    }

    __m256i codes[4], subs = _mm256_cvtps_epi32(best_sub);
    RIDGE_EACH (i, 4)
        codes[i] = _mm256_add_epi32(level_of(x[i], _mm256_mul_ps(d, best_sub)), _mm256_set1_epi32(8));
    block->subs = (uint8_t)((_mm256_extract_epi32(subs, 0) - 1) | (_mm256_extract_epi32(subs, 2) - 1) << 4);
    store_nibbles(block->codes, codes);
}

static void quantize(void *dst, const float *src, size_t width)
{
    uint8_t *out = dst;
    for (size_t start = 0; start < width; start += RIDGE_INT4_SPAN) {
        size_t end = ridge_min(width, start + RIDGE_INT4_SPAN);
        __m256 x[4], steps = _mm256_setzero_ps();
        for (size_t i = start; i < end; i += RIDGE_BLOCK) {
            load_block(x, src + i);
            steps = larger(steps, steps_by_lane(x));
        }
        __m256 d = _mm256_set1_ps(ridge_int4_store_scale(out, largest_lane(steps)));
        out += 2;
        for (size_t i = start; i < end; i += RIDGE_BLOCK, out += sizeof(ridge_int4_block))
            quantize_block((ridge_int4_block *)out, src + i, d);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    const uint8_t *in = src;
    __m256 d = _mm256_setzero_ps();
    for (size_t start = 0; start < width; start += RIDGE_BLOCK, in += sizeof(ridge_int4_block)) {
        if (start % RIDGE_INT4_SPAN == 0) {
            d = _mm256_set1_ps(_cvtsh_ss(ridge_load_u16(in)));
            in += 2;
        }
        const ridge_int4_block *block = (const ridge_int4_block *)in;
        int a = ridge_int4_sub(block, 0), b = ridge_int4_sub(block, 1);
        __m256i levels[4], subs = _mm256_setr_epi32(a, a, b, b, a, a, b, b);
        load_levels(levels, block->codes);
        RIDGE_EACH (i, 4)
            _mm256_storeu_ps(dst + start + 8 * i,
                             _mm256_mul_ps(d, _mm256_cvtepi32_ps(_mm256_mullo_epi32(levels[i], subs))));
    }
}

const ridge_dequant_kernel ridge_dequant_int4_avx2 = {
    .variant = {.name = "dequant_int4_avx2",
                .summary = "searches both halves of a block at once",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_int4,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
    .dequantize = dequantize,
};
