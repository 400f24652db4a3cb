/* Codes times their sub-scales are whole bytes, so a span is four steps at full depth. */
#include "kernels/gemm/avx512vnni.h"
#include "kernels/gemm/integer_amx.h"
#include "kernels/gemm/spans_vnni.h"

static void many(const ridge_gemm_tile *tile)
{
    many_tiles(*tile, (amx_recipe){.span = RIDGE_INT4_SPAN,
                                   .depth = AMX_BYTES,
                                   .x_step = RIDGE_INT4_SPAN,
                                   .w_step = sizeof(expanded_span),
                                   .own_scales = true,
                                   .planes = 1,
                                   .add = add_a8_span});
}

const ridge_gemm_kernel ridge_gemm_int4_amx_32x32 = {
    .variant = {.name = "gemm_int4_amx_32x32",
                .summary = "tdpbsud at full depth, with a rescale for every 256",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int4,
                .needs = AMX_NEEDS,
                .priority = 40,
                .untimed = true},
    .layout = &ridge_layout_int4,
    .activations = &ridge_format_a8_span,
    .arith = RIDGE_ARITH_INT8,
    .few = ridge_gemm_int4_avx512vnni_few,
    .few_rows = AMX_FEW_ROWS,
    .many = many,
    .many_rows = 2 * AMX_ROWS,
    .expand = expand_spans,
    .expanded_bytes = expanded_spans_bytes,
    .enter = enter_full_depth,
    AMX_GEMM_FIELDS,
};
