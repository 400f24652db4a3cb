/* For a format with no variant of its own: its panels are dequantized, and go through the f32 tile. */
#include "kernels/gemm/float_neon.h"

const ridge_gemm_kernel ridge_gemm_any_neon_6x16 = {
    .variant = {.name = "gemm_any_neon_6x16",
                .summary = "dequantizes, then multiplies floats",
                .kind = RIDGE_KERNEL_GEMM,
                .needs = RIDGE_CPU_NEON,
                .priority = 2,
                .untimed = true},
    .layout = &ridge_layout_rows,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .many = ridge_gemm_f32_neon_tile,
    .many_rows = PANEL_MAX_ROWS,
    .expand = ridge_gemm_expand_rows,
    .expanded_bytes = ridge_gemm_expanded_rows_bytes,
};
