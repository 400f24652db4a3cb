#include "kernels/gemm/portable.h"

static void products(float *sums, const void *x, const void *panel, size_t k)
{
    const ridge_a8_pairs_block *blocks = x;
    const ridge_q8_0_slice *slices = panel;
    for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
        float sum = 0;
        for (size_t b = 0; b < k / RIDGE_BLOCK; b++)
            sum = fmaf((float)ridge_dot_quads(blocks[b].q, slices[b].quads, lane),
                       ridge_from_f16(slices[b].d[lane]) * blocks[b].scale, sum);
        sums[lane] = sum;
    }
}

static void many(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products);
}

const ridge_gemm_kernel ridge_gemm_q8_0_scalar = {
    .variant = {.name = "gemm_q8_0_scalar",
                .summary = "plain C on integers",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q8_0,
                .priority = 10},
    .layout = &ridge_layout_q8_0,
    .activations = &ridge_format_a8_pairs,
    .arith = RIDGE_ARITH_INT8,
    .many = many,
    .many_rows = 4,
};
