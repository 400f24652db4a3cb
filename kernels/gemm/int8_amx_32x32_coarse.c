#include "kernels/gemm/planes_amx.h"

static void few(const ridge_gemm_tile *tile)
{
    few_planes(*tile, 1);
}

static void many(const ridge_gemm_tile *tile)
{
    many_tiles(*tile, PLANES_RECIPE(1, add_a8_span));
}

const ridge_gemm_kernel ridge_gemm_int8_amx_32x32_coarse = {
    .variant = {.name = "gemm_int8_amx_32x32_coarse",
                .summary = "half the products, but rounds activations with one scale for 256",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int8,
                .needs = AMX_NEEDS,
                .priority = 16,
                .untimed = true},
    .layout = &ridge_layout_int8,
    .activations = &ridge_format_a8_span,
    .arith = RIDGE_ARITH_INT8,
    .few = few,
    .few_rows = PLANES_FEW_ROWS,
    .many = many,
    .many_rows = 2 * AMX_ROWS,
    .enter = enter_full_depth,
    AMX_GEMM_FIELDS,
};
