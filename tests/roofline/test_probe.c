/* `ridge probe`: the rows that it measures, and the tables that it makes of them. */
#include "harness/measure/probe.h"
#include "harness/report/probe.h"
#include "harness/report/terminal.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static size_t count_rows(const run_result *result, const char *metric, const char *key, const char *value)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(result->rows); i++) {
        const json_t *row = json_array_get(result->rows, i);
        count += strcmp(json_string_value(json_object_get(row, "metric")), metric) == 0 &&
                 strcmp(json_string_value(json_object_get(row, key)), value) == 0;
    }
    return count;
}

static void every_figure_has_samples_and_an_interval(void **state)
{
    (void)state;
    static const run_options options = {
        .threads = {{1}, 1}, .isas = {{RIDGE_ISA_SCALAR}, 1}, .repetitions = 2};
    run_result result;
    result_init(&result, 0, NULL);
    progress_bar bar;
    run_job job = {.options = &options, .result = &result, .progress = progress_bar_init(&bar)};
    assert_ok(probe_measure(&job, &err));

    assert_int_equal(count_rows(&result, "read_gb_s", "level", "DRAM"), 1);
    assert_int_equal(count_rows(&result, "clock_ghz", "unit", "GHz"), 1);
    assert_int_equal(count_rows(&result, "peak_gops", "isa", "scalar"), RIDGE_ARITH_END);
    assert_int_equal(count_rows(&result, "peak_gops", "unit", "GOP/s"), RIDGE_ARITH_END);
    for (size_t i = 0; i < json_array_size(result.rows); i++) {
        const json_t *row = json_array_get(result.rows, i);
        double value = result_get_number(row, "value");
        assert_true(value > 0 && result_get_number(row, "low") <= value &&
                    value <= result_get_number(row, "high"));
        assert_int_equal(json_array_size(json_object_get(row, "samples")), 2);
        assert_near(result_get_number(row, "threads"), 1, 0);
    }
    result_release(&result);
}

static void tables_show_the_result(void **state)
{
    (void)state;
    run_result result = {
        .machine = json_pack("{ss si si si si si sf s{s{si si}}}", "cpu", "Some CPU", "packages", 1, "nodes",
                             2, "cores", 14, "efficiency_cores", 8, "cpus", 20, "quota_cpus", 2.5, "caches",
                             "L2", "bytes", 1310720, "count", 6),
        .rows =
            json_pack("[{ss ss si sf} {ss ss si sf} {ss si sf sf}]", "metric", "read_gb_s", "level", "DRAM",
                      "threads", 1, "value", 10.0, "metric", "read_gb_s", "level", "DRAM", "threads", 2,
                      "value", 40.0, "metric", "peak_gops", "threads", 2, "value", 200.0, "high", 205.0),
    };
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    probe_print(stream, &result);
    assert_int_equal(fclose(stream), 0);

    const char *const expected[] = {"Some CPU, microcode unknown",
                                    "1 package, 2 NUMA nodes, 14 cores (8 of them efficiency cores), 20 CPUs",
                                    "L2 6 × 1.25 MiB",
                                    "quota of 2.5 CPUs",
                                    "±2.5%",
                                    " 5.0 OP/B"};
    for (size_t i = 0; i < RIDGE_COUNT(expected); i++)
        if (!strstr(text, expected[i]))
            test_fail("no '%s' in:\n%s", expected[i], text);
    free(text);
    json_decref(result.machine);
    json_decref(result.rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_figure_has_samples_and_an_interval),
        cmocka_unit_test(tables_show_the_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
