/* The cost model, against hand arithmetic. */
#include "tests/support/support.h"

#include <ridge/cost.h>

#include <math.h>

/* 32 weights in 18 bytes, as in q4_0. */
static size_t block_row_bytes(size_t width)
{
    return width / 32 * 18;
}

static const ridge_format blocks = {.name = "blocks", .block = 32, .row_bytes = block_row_bytes};

static void check_cost(ridge_op op, uint64_t flops, uint64_t bytes)
{
    ridge_cost cost = ridge_op_cost(&op);
    assert_int_equal(cost.flops[op.arith], flops);
    assert_int_equal(ridge_cost_flops(&cost), flops);
    assert_int_equal(cost.bytes, bytes);
}

static void a_gemm_reads_its_weights_once(void **state)
{
    (void)state;
    ridge_op op = {.kind = RIDGE_OP_GEMM, .format = &ridge_format_f32, .m = 3, .n = 5, .k = 7};
    check_cost(op, 210, 140);
    op.bias = true;
    check_cost(op, 210, 160);
    /* Llama 3.1 8B's output head for 512 tokens: far past 32 bits. */
    op = (ridge_op){.kind = RIDGE_OP_GEMM,
                    .format = &blocks,
                    .arith = RIDGE_ARITH_INT8_NARROW,
                    .m = 512,
                    .n = 128256,
                    .k = 4096};
    check_cost(op, 537944653824, 295501824);
}

static void attention_counts_query_heads_and_reads_kv_heads(void **state)
{
    (void)state;
    ridge_op op = {.kind = RIDGE_OP_ATTENTION, .format = &ridge_format_f16, .n = 32, .k = 64, .kv_heads = 8};
    op.m = op.keys = 4; /* a causal prompt: 1 + 2 + 3 + 4 pairs */
    op.pairs = 10;
    check_cost(op, 81920, 8192);
    op.m = 1; /* a token at depth 999 */
    op.pairs = op.keys = 1000;
    check_cost(op, 8192000, 2048000);
}

static void other_operations_do_no_flops(void **state)
{
    (void)state;
    check_cost((ridge_op){.kind = RIDGE_OP_LOOKUP, .format = &blocks, .m = 3, .k = 2048}, 0, 3456);
    check_cost((ridge_op){.kind = RIDGE_OP_NORM, .m = 100, .n = 2, .k = 768}, 0, 6144);
    check_cost((ridge_op){.kind = RIDGE_OP_ROPE, .m = 100, .n = 32, .k = 64}, 0, 0);
    check_cost((ridge_op){.kind = RIDGE_OP_APPEND, .format = &blocks, .m = 9, .k = 64, .kv_heads = 8}, 0, 0);
}

static void each_arithmetic_is_held_to_its_own_peak(void **state)
{
    (void)state;
    const ridge_cost cost = {
        .flops = {[RIDGE_ARITH_F32] = 10000000000, [RIDGE_ARITH_INT8_NARROW] = 120000000000}};
    const double peaks[RIDGE_ARITH_END] = {
        [RIDGE_ARITH_F32] = 100, [RIDGE_ARITH_INT8] = NAN, [RIDGE_ARITH_INT8_NARROW] = 300};
    assert_near(ridge_share_of_peak(&cost, peaks, 2), 0.25, 1e-15); /* 0.1 s and 0.4 s at best */
    assert_near(ridge_share_of_peak(&cost, peaks, 0.25), 2, 1e-15);
}

static void a_tally_groups_by_label_and_variant(void **state)
{
    (void)state;
    const ridge_variant first = {.name = "first"}, second = {.name = "second"};
    const char same_label[] = "qkv";
    const struct {
        const char *label;
        const ridge_variant *variant;
    } calls[] = {{"qkv", &first}, {"head", &first}, {same_label, &first}, {"qkv", &second}, {NULL, &first}};

    ridge_tally tally = {0};
    ridge_observer observer = ridge_tally_observer(&tally);
    for (size_t i = 0; i < RIDGE_COUNT(calls); i++) {
        ridge_op op = {.kind = RIDGE_OP_GEMM, .format = &ridge_format_f32, .m = i + 1, .n = 5, .k = 10};
        op.label = calls[i].label;
        op.variant = calls[i].variant;
        observer.begin(observer.user, &op);
        observer.end(observer.user, &op);
    }
    assert_int_equal(tally.total.flops[RIDGE_ARITH_F32], 1500);
    assert_int_equal(tally.total.bytes, 1000);
    assert_int_equal(tally.n_entries, 4);
    assert_int_equal(tally.entries[0].calls, 2);
    assert_int_equal(tally.entries[0].cost.flops[RIDGE_ARITH_F32], 400);
    assert_int_equal(tally.entries[0].cost.bytes, 400);
    assert_string_equal(tally.entries[1].op.label, "head");
    assert_ptr_equal(tally.entries[2].op.variant, &second);
    ridge_tally_release(&tally);
    assert_int_equal(tally.n_entries + tally.total.bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gemm_reads_its_weights_once),
        cmocka_unit_test(attention_counts_query_heads_and_reads_kv_heads),
        cmocka_unit_test(other_operations_do_no_flops),
        cmocka_unit_test(each_arithmetic_is_held_to_its_own_peak),
        cmocka_unit_test(a_tally_groups_by_label_and_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
