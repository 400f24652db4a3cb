/* bf16 weights are widened in registers for a few tokens, and into an f32 panel for many. */
#include "kernels/gemm/float_neon.h"

static void few(const ridge_gemm_tile *tile)
{
    RIDGE_WITH_COUNT_6(tile->rows, few_floats, tile, AS_BF16);
}

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    widen_panel(dst, panel, w->cols, AS_BF16);
}

const ridge_gemm_kernel ridge_gemm_bf16_neon_6x16 = {
    .variant = {.name = "gemm_bf16_neon_6x16",
                .summary = "widens to f32",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_bf16,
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
    .expand = expand,
    .expanded_bytes = ridge_gemm_expanded_rows_bytes,
};
