/* Takes any format: dequantizes each panel with the format's own function, and multiplies floats. */
#include "kernels/gemm/portable.h"

/* The panel, and after it room for one row. */
size_t ridge_gemm_expanded_rows_bytes(size_t k)
{
    return (RIDGE_PANEL + 1) * k * sizeof(float);
}

void ridge_gemm_expand_rows(void *dst, const void *panel, const ridge_matrix *w)
{
    float *row = (float *)dst + RIDGE_PANEL * w->cols;
    for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
        w->format->dequantize(row, (const char *)panel + lane * w->format->row_bytes(w->cols), w->cols);
        ridge_layout_floats.pack(dst, lane, row, &ridge_format_f32, w->cols);
    }
}

const ridge_gemm_kernel ridge_gemm_any_scalar = {
    .variant = {.name = "gemm_any_scalar",
                .summary = "dequantizes, then multiplies floats",
                .kind = RIDGE_KERNEL_GEMM,
                .priority = 1},
    .layout = &ridge_layout_rows,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .many = ridge_gemm_f32_tile,
    .many_rows = 4,
    .expand = ridge_gemm_expand_rows,
    .expanded_bytes = ridge_gemm_expanded_rows_bytes,
};
