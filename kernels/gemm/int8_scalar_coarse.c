#include "kernels/gemm/planes_scalar.h"

static void many(const ridge_gemm_tile *tile)
{
    many_widened(tile, 1);
}

const ridge_gemm_kernel ridge_gemm_int8_scalar_coarse = {
    .variant = {.name = "gemm_int8_scalar_coarse",
                .summary = "plain C, but rounds activations with one scale for 256",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int8,
                .priority = 7},
    .layout = &ridge_layout_int8,
    .activations = &ridge_format_a8_span,
    .arith = RIDGE_ARITH_INT8,
    .many = many,
    .many_rows = 4,
    .expand = widen_panel,
    .expanded_bytes = widened_bytes,
};
