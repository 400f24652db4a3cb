/* A few tokens convert weights as they stream by; many convert each panel once, and use the f32 tile. */
#include "kernels/gemm/float_avx2.h"

static void few(const ridge_gemm_tile *tile)
{
    few_floats(tile, AS_F16);
}

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    expand_floats(dst, panel, w->cols, AS_F16);
}

const ridge_gemm_kernel ridge_gemm_f16_avx2_6x16 = {
    .variant = {.name = "gemm_f16_avx2_6x16",
                .summary = "widens to f32",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_f16,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .layout = &ridge_layout_floats,
    .activations = &ridge_format_f32,
    .arith = RIDGE_ARITH_F32,
    .few = few,
    .few_rows = PANEL_MAX_ROWS,
    .streams = RIDGE_STREAMS,
    .many = ridge_gemm_f32_avx2_tile,
    .many_rows = PANEL_MAX_ROWS,
    .expand = expand,
    .expanded_bytes = f32_panel_bytes,
};
