/* The metrics that follow from given times and roofs, worked by hand. */
#include "harness/measure/speed.h"
#include "tests/harness/program.h"

static void metrics_are_taken_pair_by_pair(void **state)
{
    (void)state;
    ridge_cost cost[PHASE_END] = {
        [PHASE_PREFILL] = {.flops = {[RIDGE_ARITH_F32] = 10000000000, [RIDGE_ARITH_INT8] = 80000000000},
                           .bytes = 2000000000},
        [PHASE_DECODE] = {.flops = {[RIDGE_ARITH_INT8] = 8000000000}, .bytes = 40000000000},
    };
    speed_sample samples[] = {{{0.5, 2}, {100, 400}, 25}, {{1, 4}, {50, 200}, 8}};
    speed_trial trial = {.cost = cost, .work.shape = {{100, 10}, 0, 2}, .samples = samples, .n_samples = 2};
    run_result result;
    result_init(&result, 0, NULL);
    assert_ok(speed_add_rows(&result, NULL, &trial, &err));

    static const struct {
        const char *metric;
        double first, second;
    } expected[] = {
        {"prefill_tok_s", 400, 200},
        {"prefill_gflops", 180, 90},
        {"prefill_of_peak", (0.1 + 0.2) / 0.5, (0.2 + 0.4) / 1},
        {"prefill_of_ceiling", 4.0 / 25, 2.0 / 8},
        {"ttft_ms", 500, 1000},
        {"items_s", 4, 2},
        {"decode_tok_s", 10, 5},
        {"decode_gb_s", 20, 10},
        {"decode_ceiling_tok_s", 12.5, 4},
        {"decode_of_ceiling", 0.8, 1.25},
        {"decode_of_peak", 0.01, 0.01},
        {"read_gb_s", 25, 8},
        {"peak_gops", 100, 50},
    };
    for (size_t i = 0; i < RIDGE_COUNT(expected); i++) {
        const json_t *row = find_row(result.root, -1, expected[i].metric);
        assert_near(result_get_number(row, "value"), (expected[i].first + expected[i].second) / 2, 1e-9);
        assert_near(json_real_value(json_array_get(json_object_get(row, "samples"), 1)), expected[i].second,
                    1e-9);
    }
    assert_near(row_value(result.root, -1, "decode_bytes_per_token"), 2e9, 0);

    /* The share of 1.025 stands, and is flagged. */
    assert_true(json_is_true(json_object_get(find_row(result.root, -1, "decode_of_ceiling"), "above_roof")));
    assert_int_equal(json_array_size(result.warnings), 1);
    expect_contains(json_string_value(json_array_get(result.warnings, 0)), "decode_of_ceiling is 1.025");
    result_release(&result);
}

static void ratios_cancel_what_slows_both(void **state)
{
    (void)state;
    run_result result;
    result_init(&result, 0, NULL);
    result_set_count(result_add_samples(&result, NULL, "decode_tok_s", "", (double[]){10, 40, 20}, 3), "case",
                     3);
    json_t *row = result_add_samples(&result, NULL, "decode_tok_s", "", (double[]){15, 60, 30}, 3);
    result_set_count(row, "case", 4);
    speed_add_ratios(&result, 4, 3);
    assert_near(result_get_number(row, "ratio_low"), 1.5, 1e-9);
    assert_near(result_get_number(row, "ratio_high"), 1.5, 1e-9);
    assert_near(result_get_number(row, "ratio_case"), 3, 0);
    result_release(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_are_taken_pair_by_pair),
        cmocka_unit_test(ratios_cancel_what_slows_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
