#include "kernels/dequant/a8_neon.h"

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_block *blocks = dst;
    float largest = 0;
    for (size_t b = 0; b < width / RIDGE_BLOCK; b++) {
        float step = ridge_a8_step(largest_of(src + b * RIDGE_BLOCK, RIDGE_BLOCK), 0);
        ridge_a8_keep_step(blocks + b, step);
        largest = ridge_larger(largest, step);
    }
    finish_a8(blocks, src, width, largest / RIDGE_A8_MAX_SUB, 8);
}

const ridge_dequant_kernel ridge_dequant_a8_neon = {
    .variant = {.name = "dequant_a8_neon",
                .summary = "activations for 4-bit weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
};
