/* Six tokens by 16 outputs: four steps are 96 multiply-adds for 22 loads. */
#include "kernels/gemm/float_neon.h"

static void few(const ridge_gemm_tile *tile)
{
    RIDGE_WITH_COUNT_6(tile->rows, few_floats, tile, AS_F32);
}

void ridge_gemm_f32_neon_tile(const ridge_gemm_tile *tile)
{
    const size_t share = tile->ahead_bytes / tile->panels;
    for (size_t panel = 0; panel < tile->panels; panel++) {
        panel_product product = product_of(tile, panel, 0, tile->k, AS_F32);
        product.ahead = tile->ahead + panel * share;
        product.ahead_step = share / ridge_div_up(tile->k, 4) + 1;
        RIDGE_WITH_COUNT_6(tile->rows, panel_multiply, product, AS_F32, 1);
    }
}

const ridge_gemm_kernel ridge_gemm_f32_neon_6x16 = {
    .variant = {.name = "gemm_f32_neon_6x16",
                .summary = "fused multiply-adds by element",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_f32,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .layout = &ridge_layout_floats,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .few = few,
    .few_rows = PANEL_MAX_ROWS,
    .streams = RIDGE_STREAMS,
    .many = ridge_gemm_f32_neon_tile,
    .many_rows = PANEL_MAX_ROWS,
};
