#include "kernels/dequant/a8_neon.h"

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_block *blocks = dst;
    float steps = 0;
    for (size_t b = 0; b < width / RIDGE_BLOCK; b++) {
        float32x4_t x[8];
        load_block(x, src + b * RIDGE_BLOCK);
        float step = ridge_a8_step(pairs_reach(x), sqrtf(vmaxvq_f32(half_squares(x))));
        ridge_a8_keep_step(blocks + b, step);
        steps += step;
    }
    finish_a8(blocks, src, width, ridge_a8_norm_scale(steps, width), 128);
}

const ridge_dequant_kernel ridge_dequant_a8_norm_neon = {
    .variant = {.name = "dequant_a8_norm_neon",
                .summary = "activations for int8 weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_norm,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
};
