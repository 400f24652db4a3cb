#include "kernels/gemm/blocks_amx.h"

/* See formats/a8_wide.h for how the start turns an integer sum into a float. */
RIDGE_INLINE floats add(floats sum, integers dots, floats d, const char *x, size_t k, size_t b)
{
    (void)k;
    const ridge_a8_wide_block *block = (const ridge_a8_wide_block *)x + b;
    floats biased = (floats)_mm512_add_epi32(dots, _mm512_set1_epi32(block->start));
    return _mm512_fmadd_ps(_mm512_fmadd_ps(biased, broadcast(&block->sub), broadcast(&block->cancel)), d,
                           sum);
}

void ridge_gemm_slices_amx_tile(const ridge_gemm_tile *tile)
{
    many_tiles(*tile, (amx_recipe){.span = RIDGE_BLOCK,
                                   .depth = RIDGE_BLOCK,
                                   .x_step = sizeof(ridge_a8_wide_block),
                                   .w_step = sizeof(expanded_slice),
                                   .own_scales = true,
                                   .planes = 1,
                                   .add = add});
    scale_sums(tile, FROM_EXPANDED);
}

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    expand_blocks(dst, panel, w->cols, FROM_Q8_0);
}

const ridge_gemm_kernel ridge_gemm_q8_0_amx_32x32 = {
    .variant = {.name = "gemm_q8_0_amx_32x32",
                .summary = "tdpbsud at half depth, with a rescale for every 32",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q8_0,
                .needs = AMX_NEEDS,
                .priority = 40,
                .untimed = true},
    .layout = &ridge_layout_q8_0,
    .activations = &ridge_format_a8_wide,
    .arith = RIDGE_ARITH_INT8,
    .few = ridge_gemm_q8_0_avx512vnni_few,
    .few_rows = AMX_FEW_ROWS,
    .many = ridge_gemm_slices_amx_tile,
    .many_rows = 2 * AMX_ROWS,
    .expand = expand,
    .expanded_bytes = expanded_blocks_bytes,
    .enter = enter_half_depth,
    AMX_GEMM_FIELDS,
};
