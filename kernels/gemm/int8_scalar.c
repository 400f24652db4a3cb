#include "kernels/gemm/portable.h"

static void products(float *sums, const void *x, const void *panel, size_t k)
{
    const ridge_a8_block *blocks = x;
    const ridge_int8_panel *w = panel;
    for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
        int64_t sum = 0;
        for (size_t b = 0; b < k / RIDGE_BLOCK; b++)
            sum += (int64_t)ridge_dot_quads(blocks[b].q, w->quads + 8 * b, lane) * blocks[b].sub[0];
        sums[lane] = (float)sum * ridge_a8_scale(x, k) * w->scale[lane];
    }
}

static void many(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products);
}

const ridge_gemm_kernel ridge_gemm_int8_scalar = {
    .variant = {.name = "gemm_int8_scalar",
                .summary = "plain C on integers",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int8,
                .priority = 10},
    .layout = &ridge_layout_int8,
    .activations = &ridge_format_a8_norm,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .many = many,
    .many_rows = 4,
};
