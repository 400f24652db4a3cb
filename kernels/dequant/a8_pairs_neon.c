#include "kernels/dequant/a8_neon.h"

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_a8_pairs_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        float32x4_t x[8];
        load_block(x, src);
        float step = ridge_a8_step(pairs_reach(x), 0);
        block->scale = isfinite(step) ? step : NAN;
        block->start = -128 * vaddv_s32(store_nearest(block->q, src, 1 / block->scale));
    }
}

const ridge_dequant_kernel ridge_dequant_a8_pairs_neon = {
    .variant = {.name = "dequant_a8_pairs_neon",
                .summary = "activations for q8_0 weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_pairs,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
};
