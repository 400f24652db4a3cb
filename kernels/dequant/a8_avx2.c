#include "kernels/dequant/a8_avx2.h"

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_block *block = dst;
    float largest = 0;
    for (const float *at = src; at < src + width; at += RIDGE_BLOCK) {
        __m256 x[4];
        load_block(x, at);
        float step = ridge_a8_step(largest_lane(largest_by_lane(x)), 0);
        ridge_a8_keep_step(block++, step);
        largest = ridge_larger(largest, step);
    }
    finish_a8(dst, src, width, largest / RIDGE_A8_MAX_SUB, 8);
}

const ridge_dequant_kernel ridge_dequant_a8_avx2 = {
    .variant = {.name = "dequant_a8_avx2",
                .summary = "activations for 4-bit weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
};
