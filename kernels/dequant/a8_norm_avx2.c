#include "kernels/dequant/a8_avx2.h"

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_block *block = dst;
    float steps = 0;
    for (const float *at = src; at < src + width; at += RIDGE_BLOCK) {
        __m256 x[4];
        load_block(x, at);
        __m256 by_reach = _mm256_mul_ps(pairs_reach_by_lane(x), _mm256_set1_ps(RIDGE_A8_PER_REACH));
        __m256 by_norm = _mm256_mul_ps(_mm256_sqrt_ps(half_squares(x)), _mm256_set1_ps(RIDGE_A8_PER_NORM));
        float step = largest_lane(larger(larger(by_reach, by_norm), _mm256_set1_ps(RIDGE_LEAST_STEP)));
        ridge_a8_keep_step(block++, step);
        steps += step;
    }
    finish_a8(dst, src, width, ridge_a8_norm_scale(steps, width), 128);
}

const ridge_dequant_kernel ridge_dequant_a8_norm_avx2 = {
    .variant = {.name = "dequant_a8_norm_avx2",
                .summary = "activations for int8 weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_norm,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
};
