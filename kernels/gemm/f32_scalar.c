#include "kernels/gemm/portable.h"

static void products(float *sums, const void *x, const void *panel, size_t k)
{
    const float *values = x, *weights = panel;
    float lanes[RIDGE_PANEL] = {0};
    for (size_t i = 0; i < k; i++)
        RIDGE_EACH (lane, RIDGE_PANEL)
            lanes[lane] += values[i] * weights[i * RIDGE_PANEL + lane];
    memcpy(sums, lanes, sizeof lanes);
}

void ridge_gemm_f32_tile(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products);
}

const ridge_gemm_kernel ridge_gemm_f32_scalar = {
    .variant = {.name = "gemm_f32_scalar",
                .summary = "plain C",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_f32,
                .priority = 10},
    .layout = &ridge_layout_floats,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .many = ridge_gemm_f32_tile,
    .many_rows = 4,
};
