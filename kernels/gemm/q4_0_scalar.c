#include "kernels/gemm/portable.h"

static int32_t dot(const int8_t x[RIDGE_BLOCK], const ridge_quad *quads, size_t lane)
{
    int32_t sum = 0;
    for (size_t i = 0; i < RIDGE_BLOCK / 2; i++) {
        int codes = quads[i / 4][lane][i % 4];
        sum += ((codes & 15) - 8) * x[i] + ((codes >> 4) - 8) * x[i + RIDGE_BLOCK / 2];
    }
    return sum;
}

static void products(float *sums, const void *x, const void *panel, size_t k)
{
    const ridge_a8_block *blocks = x;
    const ridge_q4_0_slice *slices = panel;
    for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
        float sum = 0;
        for (size_t b = 0; b < k / RIDGE_BLOCK; b++)
            sum = fmaf((float)(dot(blocks[b].q, slices[b].quads, lane) * blocks[b].sub[0]),
                       ridge_from_f16(slices[b].d[lane]), sum);
        sums[lane] = sum * ridge_a8_scale(x, k);
    }
}

static void many(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products);
}

const ridge_gemm_kernel ridge_gemm_q4_0_scalar = {
    .variant = {.name = "gemm_q4_0_scalar",
                .summary = "plain C on integers",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q4_0,
                .priority = 10},
    .layout = &ridge_layout_q4_0,
    .activations = &ridge_format_a8,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .many = many,
    .many_rows = 4,
};
