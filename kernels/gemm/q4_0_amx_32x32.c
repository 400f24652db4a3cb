#include "kernels/gemm/blocks_amx.h"

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    expand_blocks(dst, panel, w->cols, FROM_Q4_0);
}

const ridge_gemm_kernel ridge_gemm_q4_0_amx_32x32 = {
    .variant = {.name = "gemm_q4_0_amx_32x32",
                .summary = "tdpbsud at half depth, with a rescale for every 32",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q4_0,
                .needs = AMX_NEEDS,
                .priority = 40,
                .untimed = true},
    .layout = &ridge_layout_q4_0,
    .activations = &ridge_format_a8_wide,
    .arith = RIDGE_ARITH_INT8,
    .few = ridge_gemm_q4_0_avx512vnni_few,
    .few_rows = AMX_FEW_ROWS,
    .many = ridge_gemm_slices_amx_tile,
    .many_rows = 2 * AMX_ROWS,
    .expand = expand,
    .expanded_bytes = expanded_blocks_bytes,
    .enter = enter_half_depth,
    AMX_GEMM_FIELDS,
};
