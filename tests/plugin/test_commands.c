/* --plugin in each command. */
#include "harness/report/result.h"
#include "models/io/sha256.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <string.h>
#include <unistd.h>

static const char *const variant = PLUGINS "variant.so", *const format = PLUGINS "format.so";
static const char *const formats = PLUGINS "formats.so", *const faulty = PLUGINS "faulty.so";
static const char *const prose = RIDGE_SOURCE_DIR "/harness/tasks/samples/prose.txt";

static void what_cannot_be_loaded_gets_one_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {PLUGINS "absent.so", "No such file"},
        {PLUGINS, "it is not a file"},
        {RIDGE_SOURCE_DIR "/LICENSE", "cannot be loaded: invalid ELF"},
        {PLUGINS "empty.so", "it exports no ridge_plugin_table"},
        {PLUGINS "newer.so", "its table has version 2"},
        {PLUGINS "undefined.so", "cannot be loaded: undefined symbol: ridge_format_of_tomorrow"},
        {PLUGINS "aborts.so", "while it was being loaded, it crashed"},
        {PLUGINS "variant.so", "the name gemm_f32_mine is taken by the plug-in mine"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++)
        program_expect_error(RIDGE("kernels", "list", "--plugin", variant, "--plugin", cases[i][0]), 2,
                             test_string("plug-in %s: %s", cases[i][0], cases[i][1]));
    program_expect_error(RIDGE("probe", "--plugin", variant), 2, "no option --plugin");
}

static const char *variant_of(const json_t *result, size_t index, const char *label)
{
    const json_t *ops =
        json_object_get(json_array_get(json_object_get(result, "cases"), index), "operations");
    for (size_t i = 0; i < json_array_size(ops); i++)
        if (strcmp(result_get_text(json_array_get(ops, i), "label"), label) == 0)
            return result_get_text(json_array_get(ops, i), "variant");
    test_fail("case %zu has no %s", index, label);
}

/* With several cases, each one's memory is measured in a child process. */
static void bench_runs_them_and_records_their_hashes(void **state)
{
    (void)state;
    const char *csv = test_string("%s/rows.csv", test_folder());
    json_t *result = parse_json(
        program_output(RIDGE("bench", tiny_write(NULL), "-q", "lut4,F24,f32", "--kernel", "gemm_f32_mine",
                             "-p", "8", "-n", "0", "-r", "1", "-t", "1", "--json", "-", "--csv", csv,
                             "--plugin", variant, "--plugin", format, test_string("--plugin=%s", formats))));
    assert_string_equal(variant_of(result, 0, "qkv"), "gemm_lut4_mine");
    expect_contains(variant_of(result, 1, "qkv"), "gemm_any_");
    assert_string_equal(variant_of(result, 2, "qkv"), "gemm_f32_mine");
    assert_true(row_value(result, 0, "peak_rss_bytes") > 0);

    char hash[65];
    assert_ok(ridge_sha256_file(hash, format, &err));
    const json_t *record = json_array_get(json_object_get(result, "plugins"), 1);
    assert_string_equal(result_get_text(record, "sha256"), hash);
    expect_contains(result_get_text(record, "path"), "/tests/plugin/format.so");
    expect_contains(test_read(csv, NULL), hash);
    json_decref(result);
}

static void a_format_gives_the_same_answers_with_its_gemm_and_without(void **state)
{
    (void)state;
    json_t *result = parse_json(program_output(
        RIDGE("eval", tiny_write(NULL), "-q", "lut4", "--kernel", "gemm_lut4_mine,gemm_any_scalar",
              "--reference", "@f24", "--task", "perplexity", "--data", prose, "--limit", "1", "--json", "-",
              "--plugin", format, "--plugin", formats)));
    double own = row_value(result, 0, "perplexity");
    assert_string_equal(variant_of(result, 1, "qkv"), "gemm_any_scalar");
    assert_near(own, row_value(result, 1, "perplexity"), 1e-3 * own);
    json_decref(result);
}

static void run_and_logits_take_them(void **state)
{
    (void)state;
    const char *model = tiny_write(NULL), *path = test_string("%s/logits.npy", test_folder());
    assert_string_equal(program_output(RIDGE("run", model, "--prompt", "abc", "-n", "4", "--kernel",
                                             "gemm_f32_mine", "--plugin", variant)),
                        program_output(RIDGE("run", model, "--prompt", "abc", "-n", "4")));
    program_output(
        RIDGE("logits", model, "--prompt", "abc", "-q", "q8_0+ffn=lut4", "-o", path, "--plugin", format));
    size_t bytes;
    test_read(path, &bytes);
    assert_true(bytes > sizeof(float) * TINY_DECODER_VOCAB);
}

static void a_wrong_plugin_runs_no_model(void **state)
{
    (void)state;
    const char *model = tiny_write(NULL), *path = test_string("%s/logits.npy", test_folder());
    outcome run = RIDGE("bench", model, "--plugin", faulty, "--json", "-");
    assert_int_equal(run.status, 1);
    expect_contains(run.err, "wrong_tail of plug-in faulty is wrong");
    json_t *result = parse_json(run.out);
    assert_int_equal(json_array_size(json_object_get(result, "rows")), 0);
    assert_int_equal(json_array_size(json_object_get(result, "plugins")), 1);
    json_decref(result);

    const char *faulty_formats = PLUGINS "faulty_formats.so";
    run = RIDGE("logits", model, "--prompt", "abc", "-q", "boasts", "-o", path, "--plugin", faulty_formats);
    assert_int_equal(run.status, 1);
    assert_int_equal(access(path, F_OK), -1);
}

/* The wrong rowwise variant and quantizers would be the defaults, and run inside the right GEMM's timing. */
static void kernels_bench_times_only_what_is_right(void **state)
{
    (void)state;
    outcome run =
        RIDGE("kernels", "bench", "--plugin", faulty, "--filter", "right_integers|wrong_saturates", "--shape",
              "2x32x64", "-r", "1", "-t", "1", "--benchmark_min_time=0.001", "--json", "-");
    assert_int_equal(run.status, 1);
    json_t *result = parse_json(run.out);
    const json_t *rows = json_object_get(result, "rows");
    size_t timed = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = result_get_text(json_array_get(rows, i), "variant");
        assert_string_not_equal(name, "wrong_saturates");
        timed += strcmp(name, "right_integers") == 0;
    }
    assert_true(timed > 0);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_cannot_be_loaded_gets_one_line),
        cmocka_unit_test(bench_runs_them_and_records_their_hashes),
        cmocka_unit_test(a_format_gives_the_same_answers_with_its_gemm_and_without),
        cmocka_unit_test(run_and_logits_take_them),
        cmocka_unit_test(a_wrong_plugin_runs_no_model),
        cmocka_unit_test(kernels_bench_times_only_what_is_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
