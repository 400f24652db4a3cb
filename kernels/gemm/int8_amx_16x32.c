/* Full depth needs one scale for 64 activations or more, and with 8 bits that adds too much error. With 16
 * bits it adds none, for twice the products: as many as half depth takes, with an eighth of its rescales. */
#include "kernels/gemm/planes_amx.h"

RIDGE_INLINE floats add(floats sum, integers dots, floats d, const char *x, size_t k, size_t s)
{
    return add_span(sum, dots, d, ridge_planes_span(x, k, s, 2));
}

static void few(const ridge_gemm_tile *tile)
{
    few_planes(*tile, 2);
}

static void many(const ridge_gemm_tile *tile)
{
    many_tiles(*tile, PLANES_RECIPE(2, add));
}

const ridge_gemm_kernel ridge_gemm_int8_amx_16x32 = {
    .variant = {.name = "gemm_int8_amx_16x32",
                .summary = "tdpbsud at full depth, on both bytes of 16-bit activations",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int8,
                .needs = AMX_NEEDS,
                .priority = 40,
                .untimed = true},
    .layout = &ridge_layout_int8,
    .activations = &ridge_format_a8x2,
    .arith = RIDGE_ARITH_INT8,
    .few = few,
    .few_rows = PLANES_FEW_ROWS,
    .many = many,
    .many_rows = AMX_ROWS,
    .enter = enter_full_depth,
    AMX_GEMM_FIELDS,
};
