/* `bench --ops`: figures worked by hand from given times, and counts from end to end. */
#include "harness/measure/profile.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <math.h>
#include <string.h>

/* The sum of a metric over a phase's operations of that name, or over all if it is NULL; NaN for none. */
static double total(const json_t *result, const char *phase, const char *op, const char *metric)
{
    const json_t *rows = json_object_get(result, "rows");
    double sum = NAN;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(result_get_text(row, "metric"), metric) == 0 &&
            strcmp(result_get_text(row, "phase"), phase) == 0 &&
            (!op || strcmp(result_get_text(row, "op"), op) == 0))
            sum = (isnan(sum) ? 0 : sum) + result_get_number(row, "value");
    }
    return sum;
}

static void each_operation_is_set_against_its_nearer_roof(void **state)
{
    (void)state;
    /* Two runs of five steps, of 100 ms a step, under roofs of 100 GOP/s and 10 GB/s. */
    ridge_tally_entry entries[] = {
        {{.label = "reads"}, 30, {{[RIDGE_ARITH_F32] = 1000000000}, 4000000000}, 0.5},
        {{.label = "computes"}, 10, {{[RIDGE_ARITH_F32] = 15000000000}, 100000000}, 0.3},
        {{.label = "rope"}, 10, {{0}, 0}, 0.05},
    };
    observed_sample sample = {.speed = {{0, 0.5}, {[RIDGE_ARITH_F32] = 100}, 10},
                              .tallies[PHASE_DECODE] = {.entries = entries, .n_entries = 3},
                              .runs[PHASE_DECODE] = 2};
    run_result result;
    result_init(&result, 0, NULL);
    assert_ok(profile_add_rows(&result, NULL, &(work_shape){.tokens = {0, 5}, .batch = 1}, &sample, 1, &err));

    static const struct {
        const char *op, *metric;
        double value;
    } expected[] = {
        {"reads", "op_time_ms", 50},   {"reads", "op_bytes", 4e8},   {"reads", "op_of_roofline", 0.8},
        {"reads", "op_gap_ms", 10},    {"reads", "op_of_wall", 0.5}, {"computes", "op_flops", 1.5e9},
        {"computes", "op_gap_ms", 15}, {"rope", "op_gap_ms", 5},     {"computes", "op_of_roofline", 0.5},
        {"rest", "op_time_ms", 15},    {"rest", "op_of_wall", 0.15},
    };
    for (size_t i = 0; i < RIDGE_COUNT(expected); i++)
        assert_near(total(result.root, "decode", expected[i].op, expected[i].metric), expected[i].value,
                    1e-9);
    assert_true(isnan(total(result.root, "decode", "rope", "op_of_roofline")));
    assert_true(isnan(total(result.root, "prefill", NULL, "op_time_ms")));
    assert_string_equal(result_get_text(json_array_get(result.rows, 0), "bound"), "memory");
    assert_near(result_get_number(json_array_get(result.rows, 0), "calls"), 3, 0);
    assert_string_equal(result_get_text(json_array_get(result.rows, 6), "bound"), "arithmetic");
    result_release(&result);
}

static void operations_add_up_to_their_phase(void **state)
{
    (void)state;
    const char *path = test_string("%s/result.json", test_folder());
    const char *table = program_output(RIDGE("bench", tiny_write(NULL), "-q", "q8_0", "-p", "16", "-n", "8",
                                             "-r", "1", "-t", "1", "--ops", "--json", path));
    expect_contains(table, "q8_0: one prefill, ");
    expect_contains(table, "q8_0: the mean decode step, ");
    expect_contains(table, "\nrest ");

    json_t *result = parse_json(test_read(path, NULL));
    assert_near(total(result, "prefill", NULL, "op_flops"), row_value(result, 0, "prefill_flops"), 1e-3);
    assert_near(total(result, "decode", NULL, "op_bytes"), row_value(result, 0, "decode_bytes_per_token"),
                1e-3);
    assert_near(total(result, "decode", "ffn_down", "op_flops"), 2 * 2 * 96 * 64, 0);
    assert_near(total(result, "decode", NULL, "op_of_wall"), 1, 1e-9);
    assert_true(total(result, "decode", "rest", "op_time_ms") > 0);
    assert_int_equal(json_array_size(json_object_get(find_row(result, 0, "decode_tok_s"), "samples")), 1);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operation_is_set_against_its_nearer_roof),
        cmocka_unit_test(operations_add_up_to_their_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
