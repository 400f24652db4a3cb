#include "kernels/dequant/block_avx2.h"
#include "kernels/formats/q4_0.h"

/* The first value of the largest magnitude, with its sign. */
static float extreme_of(const __m256 x[4], const float *src)
{
    __m256 largest = _mm256_set1_ps(largest_lane(largest_by_lane(x)));
    uint32_t hits = 1U << 31;
    RIDGE_EACH (i, 4)
        hits |= (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(magnitude(x[i]), largest, _CMP_EQ_OQ)) << (8 * i);
    return src[__builtin_ctz(hits)];
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_q4_0_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        __m256 x[4];
        __m256i codes[4];
        load_block(x, src);
        float d = extreme_of(x, src) / -8;
        RIDGE_EACH (i, 4) {
            __m256 scaled = _mm256_mul_ps(x[i], _mm256_set1_ps(ridge_inverse(d)));
            codes[i] = _mm256_min_epi32(_mm256_cvttps_epi32(_mm256_add_ps(scaled, _mm256_set1_ps(8.5F))),
                                        _mm256_set1_epi32(15));
        }
        ridge_store_u16(block->d, ridge_to_f16(d));
        store_nibbles(block->codes, codes);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const ridge_q4_0_block *block = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++) {
        __m256 d = _mm256_set1_ps(_cvtsh_ss(ridge_load_u16(block->d)));
        __m256i levels[4];
        load_levels(levels, block->codes);
        RIDGE_EACH (i, 4)
            _mm256_storeu_ps(dst + 8 * i, _mm256_mul_ps(d, _mm256_cvtepi32_ps(levels[i])));
    }
}

const ridge_dequant_kernel ridge_dequant_q4_0_avx2 = {
    .variant = {.name = "dequant_q4_0_avx2",
                .summary = "a block at a time",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_q4_0,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
    .dequantize = dequantize,
};
