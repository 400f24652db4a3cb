/* `ridge compare`, on files made by hand and on real ones. */
#include "harness/compare/pairs.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <string.h>

/* A result file. Single quotes stand for double ones. */
static const char *file_of(const char *sections, const char *rows)
{
    char *text = (char *)test_string("{'schema': 1, %s 'rows': [%s]}", sections, rows);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    return test_write_text(test_folder(), "result.json", text);
}

static const char *timed(const char *metric, double value, double spread)
{
    return test_string("{'metric': '%s', 'case': 0, 'value': %g, 'samples': [%g, %g, %g, %g, %g]}", metric,
                       value, value * (1 - spread), value, value, value, value * (1 + spread));
}

static const char *exact(const char *metric, const char *value)
{
    return test_string("{'metric': '%s', 'value': %s}", metric, value);
}

/* Checks the verdicts of all rows, and that the exit status follows from them. */
static void expect_of(outcome run, const char *expected)
{
    json_t *result = parse_json(run.out);
    const json_t *rows = json_object_get(result, "rows");
    char verdicts[512] = "";
    for (size_t i = 0; i < json_array_size(rows); i++)
        ridge_list_append(verdicts, sizeof verdicts, result_get_text(json_array_get(rows, i), "verdict"));
    json_decref(result);
    assert_string_equal(verdicts, expected);
    assert_int_equal(run.status, strstr(expected, "regression") != NULL);
}

static void expect(const char *a, const char *b, const char *verdicts)
{
    expect_of(RIDGE("compare", file_of("", a), file_of("", b), "--json", "-"), verdicts);
}

static void each_metric_knows_which_way_is_better(void **state)
{
    (void)state;
    expect(timed("decode_tok_s", 100, 0.01), timed("decode_tok_s", 80, 0.01), "regression");
    expect(timed("decode_tok_s", 80, 0.01), timed("decode_tok_s", 100, 0.01), "better");
    expect(timed("ttft_ms", 80, 0.01), timed("ttft_ms", 100, 0.01), "regression");
    expect(timed("op_time_ms", 80, 0.01), timed("op_time_ms", 100, 0.01), "worse");
    expect(timed("peak_gops", 100, 0.01), timed("peak_gops", 50, 0.01), "machine");
    expect(timed("decode_ceiling_tok_s", 100, 0.01), timed("decode_ceiling_tok_s", 50, 0.01), "machine");
    expect(exact("weight_bytes", "100"), exact("weight_bytes", "102"), "regression");
    expect(exact("peak_rss_bytes", "1e7"), exact("peak_rss_bytes", "1.2e7"), "same");
    expect(exact("check_passed", "1"), exact("check_passed", "0"), "regression");
    expect(exact("check_passed", "1"), exact("check_passed", "null"), "untested");
    expect(exact("flipped", "0"), exact("flipped", "3"), "regression");
    expect(exact("perplexity", "20"), exact("perplexity", "null"), "regression");
    expect(exact("load_s", "1"), exact("load_s", "3"), "untested");
    expect(exact("novelty", "1"), exact("novelty", "3"), "changed");
}

static void noise_and_small_changes_are_no_regression(void **state)
{
    (void)state;
    expect(timed("decode_tok_s", 100, 0.5), timed("decode_tok_s", 80, 0.5), "unclear");
    const char *a = file_of("", timed("decode_tok_s", 100, 0.001));
    const char *b = file_of("", timed("decode_tok_s", 94, 0.001));
    expect_of(RIDGE("compare", a, b, "--json", "-"), "unclear");
    expect_of(RIDGE("compare", a, b, "--noise", "0", "--json", "-"), "regression");
    expect_of(RIDGE("compare", a, b, "--noise", "0", "--threshold", "7%", "--json", "-"), "same");
    program_expect_error(RIDGE("compare", a, b, "--noise", "nan"), 2, "takes a percentage");
}

static void a_speed_that_fell_with_its_roof_is_the_machines(void **state)
{
    (void)state;
    const char *a = test_string("%s, %s", timed("decode_tok_s", 100, 0.01), timed("read_gb_s", 40, 0.01));
    expect(a, test_string("%s, %s", timed("decode_tok_s", 70, 0.01), timed("read_gb_s", 28, 0.01)),
           "machine, machine");
    expect(a, test_string("%s, %s", timed("decode_tok_s", 50, 0.01), timed("read_gb_s", 28, 0.01)),
           "regression, machine");
}

/* The expected values are SciPy's: ttest_ind() of the logarithms with equal_var=False, whose degrees of
 * freedom are rounded down for t.sf(). */
static void the_test_is_welchs_with_holms_correction(void **state)
{
    (void)state;
    const char *a = "{'metric': 'items_s', 'value': 1, 'samples': [100, 104, 97, 101, 99]}";
    const char *b = "{'metric': 'items_s', 'value': 1, 'samples': [90, 97, 85, 93]}";
    const char *other = timed("ttft_ms", 10, 0.1);
    outcome alone = RIDGE("compare", file_of("", a), file_of("", b), "--noise", "0", "--json", "-");
    outcome among = RIDGE("compare", file_of("", test_string("%s, %s", a, other)),
                          file_of("", test_string("%s, %s", other, b)), "--noise", "0", "--json", "-");
    expect_of(alone, "regression");
    expect_of(among, "unclear, same");
    json_t *one = parse_json(alone.out), *two = parse_json(among.out);
    assert_near(result_get_number(find_row(one, -1, "items_s"), "p"), 0.035066602079, 1e-9);
    assert_near(result_get_number(find_row(one, -1, "items_s"), "change_low"), -0.163187922519, 1e-9);
    assert_near(result_get_number(find_row(two, -1, "items_s"), "p"), 2 * 0.035066602079, 1e-9);
    json_decref(one);
    json_decref(two);
}

static const char *score(double value, double delta)
{
    return test_string("{'metric': 'perplexity', 'value': %g, 'low': %g, 'high': %g, 'delta': %g, "
                       "'delta_low': %g, 'delta_high': %g}",
                       value, value - 3, value + 3, delta, delta - 0.1, delta + 0.1);
}

static void scores_are_tested_by_their_paired_deltas(void **state)
{
    (void)state;
    expect(score(21, 1), score(22, 2), "regression");
    expect(score(21, 1), score(22, 1), "unclear");
    expect(score(21, 1), score(42, 1), "regression");
    outcome run = RIDGE("compare", file_of("'task': {'used': 8},", score(21, 1)),
                        file_of("'task': {'used': 4},", score(42, 1)), "--json", "-");
    expect_of(run, "untested");
    expect_contains(run.err, "the data differ: used is 8 in A and 4 in B");
}

static void rows_pair_by_name_and_differences_are_told(void **state)
{
    (void)state;
    const char *a =
        file_of("'machine': {'cpu': 'Old'}, 'build': {'type': 'Debug'}, 'warnings': ['busy'],"
                "'cases': [{'weights_sha256': 'aa'}],",
                "{'metric': 'weight_bytes', 'value': 4, 'quant': 'q4_0', 'threads': 2, 'case': 0},"
                "{'metric': 'weight_bytes', 'value': 8, 'quant': 'q8_0', 'threads': 2, 'case': 1}");
    const char *b =
        file_of("'machine': {'cpu': 'New'}, 'cases': [{'weights_sha256': 'bb'}],",
                "{'metric': 'weight_bytes', 'value': 8, 'quant': 'q8_0', 'threads': 4, 'case': 0},"
                "{'metric': 'weight_bytes', 'value': 32, 'quant': 'f32', 'threads': 4, 'case': 1}");
    expect_of(RIDGE("compare", a, b, "--json", "-"), "only in A, same, only in B");
    outcome run = RIDGE("compare", a, b);
    expect_contains(run.out, "\nf32 ");
    expect_contains(run.err, "the machines differ: cpu is Old in A and New in B");
    expect_contains(run.err, "the builds differ: type is Debug in A and none in B");
    expect_contains(run.err, "the weights differ");
    expect_contains(run.err, "the protocols differ: threads is 2 in A and 4 in B");
    expect_contains(run.err, "when A was measured: busy");
}

static void damaged_files_get_one_line(void **state)
{
    (void)state;
    const char *good = file_of("", exact("load_s", "1"));
    static const char *const texts[][2] = {
        {"{\"schema\": 1, \"rows\": [{\"met", "not valid JSON"},
        {"{\"schema\": 2, \"rows\": []}", "has schema 2"},
        {"{\"rows\": []}", "is not a result file"},
        {"{\"schema\": 1, \"rows\": 3}", "is not a result file"},
        {"[]", "JSON object"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(texts); i++)
        program_expect_error(RIDGE("compare", good, test_write_text(test_folder(), "b.json", texts[i][0])), 2,
                             texts[i][1]);
    static const char *const rows[][2] = {
        {"", "has no rows"},
        {"7", "row 1 has no metric"},
        {"{'metric': 'load_s', 'value': '1,5'}", "not a number"},
        {"{'metric': 'load_s', 'value': 1, 'samples': [1, 'x']}", "sample that is not a number"},
        {"{'metric': 'load_s', 'value': 1, 'quant': 'f32', 'threads': 2}", "first rows differ in quant"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(rows); i++)
        program_expect_error(RIDGE("compare", file_of("", rows[i][0]), good), 2, rows[i][1]);
    program_expect_error(RIDGE("compare", good), 2, "two result files");
    program_expect_error(RIDGE("compare", good, "absent.json"), 2, "absent.json");
}

/* A metric with no rule, or a field that pair_keys lacks, shows here. */
static void real_results_are_understood(void **state)
{
    (void)state;
    const char *path = test_string("%s/result.json", test_folder());
    program_output(RIDGE("bench", tiny_write(NULL), "-q", "q8_0", "-p", "8", "-n", "2", "-r", "1", "-t", "1",
                         "--ops", "--json", path));
    outcome run = RIDGE("compare", path, path);
    expect_contains(program_output(run), "   0 regression");
    assert_null(strstr(run.out, "only in"));
    assert_null(strstr(run.err, "told apart"));
    assert_null(strstr(run.err, "differ"));
    json_t *result = parse_json(test_read(path, NULL));
    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        assert_non_null(metric_rule_of(result_get_text(json_array_get(rows, i), "metric")));
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_metric_knows_which_way_is_better),
        cmocka_unit_test(noise_and_small_changes_are_no_regression),
        cmocka_unit_test(a_speed_that_fell_with_its_roof_is_the_machines),
        cmocka_unit_test(the_test_is_welchs_with_holms_correction),
        cmocka_unit_test(scores_are_tested_by_their_paired_deltas),
        cmocka_unit_test(rows_pair_by_name_and_differences_are_told),
        cmocka_unit_test(damaged_files_get_one_line),
        cmocka_unit_test(real_results_are_understood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
