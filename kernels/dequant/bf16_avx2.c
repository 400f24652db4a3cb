#include "kernels/core/avx2.h"
#include "kernels/dequant/kernel.h"

static __m128i round_to_bf16(__m256 x)
{
    __m256i bits = _mm256_castps_si256(x), upper = _mm256_srli_epi32(bits, 16);
    __m256i bias = _mm256_add_epi32(_mm256_and_si256(upper, _mm256_set1_epi32(1)), _mm256_set1_epi32(0x7fff));
    __m256i rounded = _mm256_blendv_epi8(_mm256_srli_epi32(_mm256_add_epi32(bits, bias), 16),
                                         _mm256_or_si256(upper, _mm256_set1_epi32(0x40)),
                                         _mm256_castps_si256(_mm256_cmp_ps(x, x, _CMP_UNORD_Q)));
    return _mm_packus_epi32(_mm256_castsi256_si128(rounded), _mm256_extracti128_si256(rounded, 1));
}

static void quantize(void *dst, const float *src, size_t width)
{
    size_t i = 0;
    for (; i + 8 <= width; i += 8)
        store_128((char *)dst + 2 * i, round_to_bf16(_mm256_loadu_ps(src + i)));
    ridge_format_bf16.quantize((char *)dst + 2 * i, src + i, width - i);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    size_t i = 0;
    for (; i + 8 <= width; i += 8)
        _mm256_storeu_ps(dst + i, load_bf16((const char *)src + 2 * i));
    ridge_format_bf16.dequantize(dst + i, (const char *)src + 2 * i, width - i);
}

const ridge_dequant_kernel ridge_dequant_bf16_avx2 = {
    .variant = {.name = "dequant_bf16_avx2",
                .summary = "rounds with integer arithmetic",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_bf16,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
    .dequantize = dequantize,
};
