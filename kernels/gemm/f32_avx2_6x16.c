/* Six tokens by 16 outputs: each step is 12 multiply-adds for 8 loads, so the multipliers never wait. */
#include "kernels/gemm/float_avx2.h"

static void few(const ridge_gemm_tile *tile)
{
    few_floats(tile, AS_F32);
}

RIDGE_INLINE void many_rows(const ridge_gemm_tile *tile, size_t rows)
{
    enum {
        STEPS = 4
    };
    const size_t k = tile->k;
    ridge_ahead ahead = ridge_ahead_over(tile, tile->panels * (k / STEPS));
    for (size_t panel = 0; panel < tile->panels; panel++) {
        panel_operands in = operands_of(tile, panel);
        __m256 acc[PANEL_MAX_ROWS][2];
        panel_begin(acc, NULL, 0, rows, 1, false);
        size_t i = 0;
        for (; i + STEPS <= k; i += STEPS) {
            ridge_ahead_step(&ahead);
            RIDGE_EACH (j, STEPS)
                panel_step(acc, in, i + j, rows, 1, AS_F32);
        }
        for (; i < k; i++)
            panel_step(acc, in, i, rows, 1, AS_F32);
        panel_end(tile->sums + panel * RIDGE_PANEL, RIDGE_GEMM_SUMS_STRIDE, acc, rows, 1);
    }
}

void ridge_gemm_f32_avx2_tile(const ridge_gemm_tile *tile)
{
    RIDGE_WITH_COUNT_6(tile->rows, many_rows, tile);
}

const ridge_gemm_kernel ridge_gemm_f32_avx2_6x16 = {
    .variant = {.name = "gemm_f32_avx2_6x16",
                .summary = "fused multiply-adds",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_f32,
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
};
