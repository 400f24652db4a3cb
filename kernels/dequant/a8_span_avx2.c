#include "kernels/dequant/a8_avx2.h"
#include "kernels/formats/a8_span.h"

static void quantize(void *dst, const float *src, size_t width)
{
    int8_t *q = dst;
    for (size_t first = 0; first < width; first += RIDGE_INT4_SPAN) {
        size_t end = ridge_min(width, first + RIDGE_INT4_SPAN);
        __m256 x[4], largest = _mm256_setzero_ps();
        for (size_t i = first; i < end; i += RIDGE_BLOCK) {
            load_block(x, src + i);
            largest = larger(largest, largest_by_lane(x));
        }
        float scale = ridge_a8_step(largest_lane(largest), 0);
        __m128i total = _mm_setzero_si128();
        for (size_t i = first; i < end; i += RIDGE_BLOCK) {
            RIDGE_EACH (j, 4)
                x[j] = isfinite(scale) ? _mm256_loadu_ps(src + i + 8 * j) : _mm256_setzero_ps();
            __m128i sums = store_codes(q + i, x, isfinite(scale) ? 1 / scale : 0);
            store_starts(q + ridge_a8_starts_at(width, i / RIDGE_BLOCK), sums, 8);
            total = _mm_add_epi32(total, sums);
        }
        ridge_a8_span span = {isfinite(scale) ? scale : NAN,
                              -128 * (_mm_cvtsi128_si32(total) + _mm_extract_epi32(total, 2))};
        memcpy(q + ridge_a8_span_at(width, first / RIDGE_INT4_SPAN), &span, sizeof span);
    }
}

const ridge_dequant_kernel ridge_dequant_a8_span_avx2 = {
    .variant = {.name = "dequant_a8_span_avx2",
                .summary = "activations for int4 weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_span,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
};
