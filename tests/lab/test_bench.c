/* `ridge kernels bench` and `list`, as a user runs them. Scalar variants run everywhere. */
#include "tests/lab/rows.h"
#include "tests/models/tiny.h"

#include <ridge/variant.h>

#include <math.h>

#define BENCH(...)                                                                                           \
    parse_json(program_output(RIDGE("kernels", "bench", "--isa", "scalar", "-t", "1", "-r", "1",             \
                                    "--benchmark_min_time=0.0001", "--json", "-", __VA_ARGS__)))

static void figures_follow_from_the_shape_and_the_time(void **state)
{
    (void)state;
    json_t *result = BENCH("--filter", "gemm_q8_0_scalar", "--shape", "3x40x64,1x16x48", "--cold");
    const double flops = 2 * 3 * 40 * 64, bytes = 40 * 2 * 34;
    const char *shape = "3x40x64";
    double seconds = value_where(result, "kernel_time_s", "shape", shape);
    assert_near(value_where(result, "kernel_gops", "shape", shape) * seconds * 1e9, flops, 1e-3);
    assert_near(value_where(result, "kernel_gb_s", "shape", shape) * seconds * 1e9, bytes, 1e-3);
    assert_near(value_where(result, "kernel_intensity", "shape", shape), flops / bytes, 1e-6);
    double least = fmax(flops / value_where(result, "peak_gops", "arith", "int8"),
                        bytes / value_where(result, "read_gb_s", "level", "DRAM"));
    assert_near(value_where(result, "kernel_of_roofline", "weights", "cold") * seconds * 1e9 / least, 1,
                1e-6);
    /* Two roundings to 8 bits, of a step near 2.2 / 127 each, which is uniform: sqrt(2 / 12) steps. */
    assert_near(value_where(result, "kernel_error", "shape", shape), 0.007, 0.002);

    assert_null(row_if_any(result, "kernel_time_s", "shape", "1x16x48"));
    char *warnings = json_dumps(json_object_get(result, "warnings"), 0);
    expect_contains(warnings, "q8_0 is not timed at a width of 48");
    free(warnings);
    bool counted = strcmp(result_get_text(json_object_get(result, "machine"), "counters"), "available") == 0;
    assert_true(counted || !row_if_any(result, "kernel_cycles", "shape", shape));
    json_decref(result);
}

static void a_model_gives_its_shapes(void **state)
{
    (void)state;
    json_t *result =
        BENCH("--filter", "(gemm|attention)_f32_scalar", "--model", tiny_write(NULL), "-p", "70");
    static const char *const shapes[][2] = {{"70x128x64", "qkv"},
                                            {"1x128x64", "qkv"},
                                            {"70x64x96", "ffn_down"},
                                            {"1x275x64", "head"},
                                            {"q70 k70 h2:1 d32 causal", "attention"},
                                            {"q1 k71 h2:1 d32", "attention"}};
    for (size_t i = 0; i < RIDGE_COUNT(shapes); i++) {
        const json_t *row = row_where(result, "kernel_error", "shape", shapes[i][0]);
        assert_string_equal(result_get_text(row, "operation"), shapes[i][1]);
        assert_string_equal(result_get_text(row, "weights"), "hot");
        assert_near(result_get_number(row, "value"), 1e-6, 0.99e-6);
    }
    assert_near(value_where(result, "kernel_intensity", "shape", "q1 k71 h2:1 d32"), 1, 1e-9);
    json_decref(result);
}

static void a_windowed_layer_is_timed_with_its_window(void **state)
{
    (void)state;
    const char *model = tiny_write(&(tiny_options){.architecture = "ModernBertModel"});
    json_t *result = BENCH("--filter", "attention_f32_scalar", "--model", model, "-p", "70");
    const char *shape = "q70 k70 h2:2 d32 window -8+8";
    const json_t *row = row_where(result, "kernel_error", "shape", shape);
    assert_string_equal(result_get_text(row, "operation"), "window_attention");
    assert_near(result_get_number(row, "value"), 1e-6, 0.99e-6);
    const double pairs = 70 * 17 - 8 * 9;
    assert_near(value_where(result, "kernel_intensity", "shape", shape), 4 * pairs / (2 * 70 * 4), 1e-6);
    json_decref(result);
}

static void row_functions_have_an_error_and_no_roofline(void **state)
{
    (void)state;
    json_t *result = BENCH("--filter", "(rowwise_f32|dequant_any)_scalar", "-q", "bf16");
    static const char *const exact[] = {"layer norm 16x2048", "GELU 16x2048", "SwiGLU 16x2048"};
    for (size_t i = 0; i < RIDGE_COUNT(exact); i++)
        assert_near(value_where(result, "kernel_error", "shape", exact[i]), 0, 1e-6);
    assert_near(value_where(result, "kernel_error", "shape", "quantize 16x2048"), 0.0017, 0.0003);
    assert_near(value_where(result, "kernel_error", "shape", "dequantize 16x2048"), 0.0017, 0.0003);
    assert_null(row_if_any(result, "kernel_of_roofline", "weights", "hot"));
    json_decref(result);
}

static void the_list_says_what_was_only_emulated(void **state)
{
    (void)state;
    json_t *result = parse_json(program_output(RIDGE("kernels", "list", "--json", "-")));
    for (size_t i = 0; i < ridge_variant_count(); i++) {
        const json_t *row = row_where(result, "runs_here", "variant", ridge_variant_at(i)->name);
        assert_ptr_equal(json_object_get(row, "untimed"), json_boolean(ridge_variant_at(i)->untimed));
    }
    json_decref(result);
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    static const char *const shapes[] = {"4x4", "4x4x4x4", "0x4x4", "4xx4", "-1x4x4", "", "99999999999x1x1"};
    for (size_t i = 0; i < RIDGE_COUNT(shapes); i++)
        program_expect_error(RIDGE("kernels", "bench", "--shape", shapes[i]), 2, "--shape takes MxNxK");
    program_expect_error(
        RIDGE("kernels", "bench", "--filter", "gemm_f32_scalar", "--shape", "16777216x16777216x4096"), 4,
        "GB of memory");
    program_expect_error(RIDGE("kernels", "bench", "--filter", "rowwise", "--shape", "1x1x1"), 2,
                         "nothing to time");
    program_expect_error(RIDGE("kernels", "bench", "-p", "4"), 2, "-p needs a --model");
    program_expect_error(RIDGE("kernels", "bench", "--model", tiny_write(NULL), "-p", "2049"), 2,
                         "past the context");
    program_expect_error(RIDGE("kernels", "bench", "gemm_f32_scalar"), 2, "unexpected argument");
    program_expect_error(RIDGE("kernels", "list", "--cold"), 2, "'ridge kernels list' has no option --cold");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_follow_from_the_shape_and_the_time),
        cmocka_unit_test(a_model_gives_its_shapes),
        cmocka_unit_test(a_windowed_layer_is_timed_with_its_window),
        cmocka_unit_test(row_functions_have_an_error_and_no_roofline),
        cmocka_unit_test(the_list_says_what_was_only_emulated),
        cmocka_unit_test(bad_options_are_refused),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
