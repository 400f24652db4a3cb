#include "kernels/formats/a8.h"

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_a8_block *blocks = dst;
    float steps = 0;
    for (size_t i = 0; i < width; i += RIDGE_BLOCK) {
        float step = ridge_a8_step(ridge_a8_pairs_reach(src + i), ridge_half_norm(src + i));
        ridge_a8_keep_step(&blocks[i / RIDGE_BLOCK], step);
        steps += step;
    }
    ridge_a8_finish(dst, src, width, ridge_a8_norm_scale(steps, width), 128);
}

const ridge_format ridge_format_a8_norm = {
    .name = "a8_norm",
    .summary = "8-bit activations, with a scale for every 32 that also bounds pairs and norms",
    .block = RIDGE_BLOCK,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 2.1F * RIDGE_A8_PER_NORM,
    .row_bytes = ridge_a8_row_bytes,
    .quantize = quantize,
    .dequantize = ridge_a8_dequantize,
};
