#include "kernels/dequant/kernel.h"
#include "kernels/formats/a8x2.h"

#include <immintrin.h>

/* Comparing magnitudes as integers puts NaN above all others. */
static float largest_of(const float *x, size_t count)
{
    __m512i largest = _mm512_setzero_si512();
    for (size_t i = 0; i < count; i += 16)
        largest = _mm512_max_epi32(largest, (__m512i)_mm512_abs_ps(_mm512_loadu_ps(x + i)));
    return ridge_bits_float((uint32_t)_mm512_reduce_max_epi32(largest));
}

static void quantize(void *dst, const float *src, size_t width)
{
    char *high = dst, *low = high + width;
    for (size_t first = 0; first < width; first += RIDGE_INT4_SPAN) {
        size_t end = ridge_min(width, first + RIDGE_INT4_SPAN);
        const float scale = ridge_a8x2_scale(largest_of(src + first, end - first)), inverse = 1 / scale;
        const __mmask16 finite = isnan(scale) ? 0 : 0xffff;
        __m512i total = _mm512_setzero_si512();
        for (size_t i = first; i < end; i += 16) {
            __m512i codes = _mm512_maskz_cvtps_epi32(finite, _mm512_loadu_ps(src + i) * inverse);
            __m512i upper = _mm512_srai_epi32(_mm512_add_epi32(codes, _mm512_set1_epi32(128)), 8);
            _mm_storeu_si128((__m128i_u *)(high + i), _mm512_cvtepi32_epi8(upper));
            _mm_storeu_si128((__m128i_u *)(low + i), _mm512_cvtepi32_epi8(codes));
            total = _mm512_add_epi32(total, codes);
        }
        ridge_a8_span span = {scale, -128 * _mm512_reduce_add_epi32(total)};
        memcpy(high + ridge_a8x2_span_at(width, first / RIDGE_INT4_SPAN), &span, sizeof span);
    }
}

const ridge_dequant_kernel ridge_dequant_a8x2_avx512 = {
    .variant = {.name = "dequant_a8x2_avx512",
                .summary = "activations for int8 weights on AMX",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8x2,
                .needs = RIDGE_CPU_AVX512,
                .priority = 30,
                .untimed = true},
    .quantize = quantize,
};
