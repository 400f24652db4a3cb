#include "kernels/dequant/a8_avx2.h"
#include "kernels/formats/a8_wide.h"

RIDGE_INLINE float largest_of(const float *src)
{
    __m256 x[4];
    load_block(x, src);
    return largest_lane(largest_by_lane(x));
}

RIDGE_INLINE int32_t write_codes(int8_t *q, const float *src, float inverse)
{
    __m256 x[4];
    load_block(x, src);
    __m128i sums = store_codes(q, x, inverse);
    return _mm_cvtsi128_si32(sums) + _mm_extract_epi32(sums, 2);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_wide_quantize(dst, src, width, largest_of, write_codes);
}

const ridge_dequant_kernel ridge_dequant_a8_wide_avx2 = {
    .variant = {.name = "dequant_a8_wide_avx2",
                .summary = "activations for VNNI",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_wide,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
};
