/* GEMM on the grouped formats, with stored bytes that our quantizers would never write but a file may hold.
 */
#include "tests/support/support.h"

#include "kernels/core/random.h"
#include "kernels/gemm/grouped.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    M = 10,
    N = 35,
    K = 512,
    SAME_BYTES = 8, /* rows that are one byte throughout, but for their f16 scales */
};

static float x[M][K];
static uint8_t stored[N][K];

/* The first tokens drive every 16-bit sum to its bound. */
static int fill_tokens(void **state)
{
    (void)state;
    ridge_random random = {5};
    for (size_t row = 0; row < M; row++)
        for (size_t i = 0; i < K; i++)
            x[row][i] = row == 0 ? 1 : row == 1 ? -1 : ridge_random_normal(&random);
    return 0;
}

static size_t scales_at(const ridge_grouping *g)
{
    return g->id == GROUPED_q2_k ? 80 : g->id == GROUPED_q3_k ? 108 : g->id == GROUPED_q6_k ? 208 : 0;
}

static void fill_weights(const ridge_grouping *g)
{
    static const uint8_t same[SAME_BYTES] = {0x00, 0xff, 0x80, 0x7f, 0x0f, 0xf0, 0x55, 0xaa};
    const size_t span_bytes = g->format->row_bytes(g->span);
    ridge_random random = {g->id + 1};
    for (size_t row = 0; row < N; row++) {
        for (size_t i = 0; i < K; i++)
            stored[row][i] = row < SAME_BYTES ? same[row] : (uint8_t)ridge_random_below(&random, 256);
        for (size_t at = 0; at < g->format->row_bytes(K); at += span_bytes)
            for (size_t i = 0; i < 1U + g->mins; i++)
                ridge_store_u16(&stored[row][at + scales_at(g) + 2 * i],
                                ridge_to_f16(ridge_random_normal(&random)));
    }
    /* The least sub with the least code: the largest product that q6_k can hold. */
    if (g->id == GROUPED_q6_k)
        memset(&stored[0][192], 0x80, 16);
}

typedef struct {
    ridge_ctx *ctx;
    ridge_matrix w;
} rig;

static rig rig_open(ridge_isa isa, const ridge_format *format)
{
    rig r = {0};
    assert_ok(
        ridge_ctx_create(&r.ctx, &(ridge_ctx_options){RIDGE_API_VERSION, .threads = 1, .isa = isa}, &err));
    assert_ok(ridge_matrix_plan(&r.w, r.ctx, "w", format, N, K, &err));
    assert_ptr_equal(r.w.layout, &ridge_layout_grouped);
    const size_t bytes = ridge_round_up(ridge_matrix_bytes(&r.w), 64);
    r.w.data = memset(aligned_alloc(64, bytes), 0, bytes);
    for (size_t row = 0; row < N; row++)
        ridge_matrix_set_row(&r.w, row, stored[row]);
    return r;
}

static void rig_close(rig *r)
{
    free(r->w.data);
    ridge_ctx_free(r->ctx);
}

static void multiply(float y[M][N], const rig *r, size_t m)
{
    ridge_gemm(r->ctx, (ridge_mat){*y, m, N, N}, (ridge_mat){*x, m, K, K}, &r->w, (ridge_epilogue){0});
    assert_ok(ridge_ctx_check(r->ctx, &err));
}

/* The first two tokens are exact in 8 bits, so only float rounding is left. */
static void assert_is_the_definition(float y[M][N], const ridge_format *format)
{
    for (size_t row = 0; row < N; row++) {
        float weights[K];
        double sum = 0, size = 0;
        format->dequantize(weights, stored[row], K);
        for (size_t i = 0; i < K; i++) {
            sum += weights[i];
            size += fabsf(weights[i]);
        }
        assert_near(y[0][row], sum, 1e-6 * size);
        assert_near(y[1][row], -sum, 1e-6 * size);
    }
}

static void any_bytes_multiply_to_the_scalar_bits(void **state)
{
    (void)state;
    static float exact[M][N], y[M][N];
    static const size_t tokens[] = {1, 2, 3, 5, 8, M};
    for (const ridge_grouping *g = ridge_groupings; g < ridge_groupings + RIDGE_COUNT(ridge_groupings); g++) {
        fill_weights(g);
        rig scalar = rig_open(RIDGE_ISA_SCALAR, g->format), best = rig_open(RIDGE_ISA_BEST, g->format);
        printf("ran best %s\n", best.w.kernel->variant.name);
        multiply(exact, &scalar, M);
        assert_is_the_definition(exact, g->format);
        for (size_t i = 0; i < RIDGE_COUNT(tokens); i++) {
            multiply(y, &best, tokens[i]);
            assert_memory_equal(y, exact, tokens[i] * sizeof *y);
        }
        rig_close(&best);
        rig_close(&scalar);
    }
}

static void packing_adds_no_bytes_and_loses_none(void **state)
{
    (void)state;
    for (const ridge_grouping *g = ridge_groupings; g < ridge_groupings + RIDGE_COUNT(ridge_groupings); g++) {
        fill_weights(g);
        rig r = rig_open(RIDGE_ISA_SCALAR, g->format);
        assert_int_equal(ridge_grouped_span_bytes(g), RIDGE_PANEL * g->format->row_bytes(g->span));
        for (size_t row = 0; row < RIDGE_PANEL; row++) {
            uint8_t back[K];
            r.w.layout->unpack(back, r.w.data, row, g->format, K);
            assert_memory_equal(back, stored[row], g->format->row_bytes(K));
        }
        rig_close(&r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_multiply_to_the_scalar_bits),
        cmocka_unit_test(packing_adds_no_bytes_and_loses_none),
    };
    return cmocka_run_group_tests(tests, fill_tokens, NULL);
}
