#include "kernels/formats/a8_span.h"
#include "kernels/gemm/portable.h"

static void products(float *sums, const void *x, const void *panel, size_t k)
{
    for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
        float sum = 0;
        for (size_t s = 0; s * RIDGE_INT4_SPAN < k; s++) {
            ridge_int4_span span = ridge_int4_span_of(panel, k, s);
            const int8_t *q = (const int8_t *)x + s * RIDGE_INT4_SPAN;
            int32_t dot = 0;
            for (size_t b = 0; b < span.blocks; b++, q += RIDGE_BLOCK) {
                for (size_t i = 0; i < RIDGE_BLOCK / 2; i++) {
                    int codes = span.quads[4 * b + i / 4][lane][i % 4];
                    int sub = ((span.subs[b][lane] >> (4 * ridge_half_of(i))) & 15) + 1;
                    dot += sub * (((codes & 15) - 8) * q[i] + ((codes >> 4) - 8) * q[i + RIDGE_BLOCK / 2]);
                }
            }
            sum = fmaf((float)dot, ridge_from_f16(span.d[lane]) * ridge_a8_span_of(x, k, s)->scale, sum);
        }
        sums[lane] = sum;
    }
}

static void many(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products);
}

const ridge_gemm_kernel ridge_gemm_int4_scalar = {
    .variant = {.name = "gemm_int4_scalar",
                .summary = "plain C on integers",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int4,
                .priority = 10},
    .layout = &ridge_layout_int4,
    .activations = &ridge_format_a8_span,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .many = many,
    .many_rows = 4,
};
