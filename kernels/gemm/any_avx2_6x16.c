/* Takes any format: dequantizes each panel with the format's own function, and uses the f32 tile. */
#include "kernels/gemm/float_avx2.h"
#include "kernels/gemm/portable.h"

const ridge_gemm_kernel ridge_gemm_any_avx2_6x16 = {
    .variant = {.name = "gemm_any_avx2_6x16",
                .summary = "dequantizes, then multiplies floats",
                .kind = RIDGE_KERNEL_GEMM,
                .needs = RIDGE_CPU_AVX2,
                .priority = 2},
    .layout = &ridge_layout_rows,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .many = ridge_gemm_f32_avx2_tile,
    .many_rows = PANEL_MAX_ROWS,
    .expand = ridge_gemm_expand_rows,
    .expanded_bytes = ridge_gemm_expanded_rows_bytes,
};
