/* `ridge kernels compare`, as a user runs it. */
#include "tests/lab/rows.h"
#include "tests/models/tiny.h"

#define COMPARE(...)                                                                                         \
    parse_json(program_output(RIDGE("kernels", "compare", "-t", "1", "-r", "6", "--json", "-", __VA_ARGS__)))

static const char prose[] = RIDGE_SOURCE_DIR "/harness/tasks/samples/prose.txt";
static const char reviews[] = RIDGE_SOURCE_DIR "/harness/tasks/samples/reviews-model-labelled.tsv";

static void a_variant_that_takes_any_format_gets_the_others(void **state)
{
    (void)state;
    json_t *result = COMPARE("gemm_any_scalar", "gemm_q8_0_scalar", "--shape", "2x64x64");
    const json_t *row = row_where(result, "speedup", "shape", "2x64x64");
    assert_string_equal(result_get_text(row, "baseline"), "gemm_any_scalar");
    assert_string_equal(result_get_text(row, "baseline_format"), "q8_0");
    assert_near(result_get_number(row, "rounds"), 6, 0);
    assert_true(result_get_number(row, "low") <= result_get_number(row, "value"));
    assert_true(result_get_number(row, "control") <= result_get_number(row, "control_high"));
    /* Only B rounds its activations. */
    assert_true(json_is_false(json_object_get(row, "same_bits")));
    assert_true(result_get_number(row, "error") > result_get_number(row, "baseline_error"));
    json_decref(result);
}

/* The divergence must be what `ridge eval` finds between the two recipes. */
static void two_formats_in_a_decoder(void **state)
{
    (void)state;
    const char *model = tiny_write(&(tiny_options){.config = "{\"max_position_embeddings\": 512}"});
    json_t *result = COMPARE("gemm_f32_scalar", "gemm_q4_0_scalar", "--isa", "scalar", "--model", model, "-p",
                             "5", "--task", "perplexity", "--data", prose, "--limit", "1");
    json_t *eval =
        parse_json(program_output(RIDGE("eval", model, "-q", "q4_0", "--isa", "scalar", "--task",
                                        "perplexity", "--data", prose, "--limit", "1", "--json", "-")));
    double divergence = value_where(result, "kl_divergence", "scope", "answers");
    assert_true(divergence > 0);
    assert_near(divergence, value_where(eval, "kl_divergence", "quant", "q4_0"), 0);
    row_where(result, "speedup", "shape", "5x128x64");
    assert_string_equal(result_get_text(row_where(result, "speedup", "scope", "prefill"), "quant"), "q4_0");
    assert_near(result_get_number(row_where(result, "speedup", "scope", "decode"), "n_depth"), 5, 0);
    json_decref(eval);
    json_decref(result);
}

static void a_variant_flips_none_of_its_own_decisions(void **state)
{
    (void)state;
    const char *model = tiny_write(&(tiny_options){.architecture = "BertForSequenceClassification"});
    json_t *result = COMPARE("gemm_int8_scalar", "gemm_int8_scalar", "--model", model, "-p", "4", "--task",
                             "classify", "--data", reviews, "--limit", "8");
    assert_true(json_is_true(json_object_get(row_where(result, "speedup", "scope", "kernel"), "same_bits")));
    assert_near(value_where(result, "flipped", "scope", "answers"), 0, 0);
    assert_null(row_if_any(result, "speedup", "scope", "decode"));
    json_decref(result);
}

static void attention_variants_set_the_caches_format(void **state)
{
    (void)state;
    const char *table =
        program_output(RIDGE("kernels", "compare", "attention_f32_scalar", "attention_f16_scalar", "-r", "6",
                             "-t", "1", "--model", tiny_write(NULL), "-p", "3", "-q", "f16"));
    expect_contains(table, "q3 k3 h2:1 d32 causal");
    expect_contains(table, "A at f16+kv=f32 and B at f16+kv=f16");
    expect_contains(table, "decode after 3");
}

static void bad_pairs_are_refused(void **state)
{
    (void)state;
    const char *a = "gemm_f32_scalar", *b = "gemm_q8_0_scalar";
    program_expect_error(RIDGE("kernels", "compare", a), 2, "name two variants");
    program_expect_error(RIDGE("kernels", "compare", a, b, a), 2, "unexpected argument");
    program_expect_error(RIDGE("kernels", "compare", a, "gemm_none"), 2,
                         "no kernel variant is named 'gemm_none'");
    program_expect_error(RIDGE("kernels", "compare", a, "attention_f32_scalar"), 2, "not of one kind");
    program_expect_error(RIDGE("kernels", "compare", a, b, "-q", "int4"), 2, "the format of neither");
    program_expect_error(RIDGE("kernels", "compare", a, b, "-r", "5"), 2, "too few rounds");
    program_expect_error(RIDGE("kernels", "compare", a, b, "--task", "sst2"), 2, "--task needs a --model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_variant_that_takes_any_format_gets_the_others),
        cmocka_unit_test(two_formats_in_a_decoder),
        cmocka_unit_test(a_variant_flips_none_of_its_own_decisions),
        cmocka_unit_test(attention_variants_set_the_caches_format),
        cmocka_unit_test(bad_pairs_are_refused),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
