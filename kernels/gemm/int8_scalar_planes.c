#include "kernels/gemm/planes_scalar.h"

static void many(const ridge_gemm_tile *tile)
{
    many_widened(tile, 2);
}

const ridge_gemm_kernel ridge_gemm_int8_scalar_planes = {
    .variant = {.name = "gemm_int8_scalar_planes",
                .summary = "plain C, on the 16-bit activations of AMX's default",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int8,
                .priority = 8},
    .layout = &ridge_layout_int8,
    .activations = &ridge_format_a8x2,
    .arith = RIDGE_ARITH_INT8,
    .many = many,
    .many_rows = 4,
    .expand = widen_panel,
    .expanded_bytes = widened_bytes,
};
