/* `bench` and `eval` from end to end. Counts are worked by hand; no speed is expected of anything. */
#include "harness/report/result.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <ridge/variant.h>

#include <string.h>

/* The tiny decoder's weights. A layer has Q, K and V, the output, and three feed-forward matrices. */
enum {
    LAYERS = 2 * ((64 + 32 + 32) * 64 + 64 * 64 + 3 * 96 * 64),
    TABLE = TINY_DECODER_VOCAB * 64,
    NORMS = 5 * 64,
};

static const json_t *case_field(const json_t *result, size_t index, const char *key)
{
    return json_object_get(json_array_get(json_object_get(result, "cases"), index), key);
}

static const char *long_text(void)
{
    const char *text = "";
    for (int i = 0; i < 60; i++)
        text = test_string("%sLine %d of the text, and what is said in it.\n", text, i * i);
    return test_write_text(test_folder(), "text.txt", text);
}

static void a_decoder_is_counted_as_by_hand(void **state)
{
    (void)state;
    const char *model = test_string("shape:%s/config.json", tiny_write(NULL));
    const char *path = test_string("%s/result.json", test_folder());
    const char *table = program_output(RIDGE("bench", model, "-q", "f32,q8_0", "-p", "16", "-n", "8", "-d",
                                             "4", "-r", "1", "-t", "1", "--json", path));
    expect_contains(table, "tok/s  GFLOP/s  of peak");
    expect_contains(table, "\nq8_0 ");
    expect_contains(table, "\nDecode is ");

    json_t *result = parse_json(test_read(path, NULL));
    assert_near(row_value(result, 0, "weight_bytes"), 4 * (LAYERS + 2 * TABLE + NORMS), 0);
    assert_near(row_value(result, 0, "bits_per_weight"), 32, 0);
    assert_near(row_value(result, 1, "weight_bytes"), (LAYERS + 2 * TABLE) * 34.0 / 32 + 4 * NORMS, 0);

    /* A step reads the layers, the head, one embedding, the norms, and on average 8.5 keys and values. */
    double cached = 8.5 * 2 * 2 * 32;
    double bytes[] = {4 * (LAYERS + TABLE + 64 + NORMS + cached),
                      (LAYERS + TABLE + 64) * 34.0 / 32 + 4 * NORMS + 2 * cached};
    /* The last token goes through everything. The other 15 go through the first layer, and leave only keys
     * and values in the second. So 2 heads see 5 + ... + 20 = 200 keys in the first, and 20 in the second. */
    double flops = 2 * (LAYERS + TABLE) + 2 * 15 * (LAYERS / 2.0 + 2 * 32 * 64) + (200 + 20) * 2 * 4 * 32;
    for (int i = 0; i < 2; i++) {
        assert_near(row_value(result, i, "decode_bytes_per_token"), bytes[i], 0);
        assert_near(row_value(result, i, "prefill_flops"), flops, 0);
        assert_near(row_value(result, i, "prefill_tok_s") * row_value(result, i, "ttft_ms"), 16e3, 1e-6);
        assert_near(row_value(result, i, "decode_tok_s") / row_value(result, i, "decode_ceiling_tok_s"),
                    row_value(result, i, "decode_of_ceiling"), 1e-9);
        assert_true(row_value(result, i, "load_s") > 0);
        assert_int_equal(json_string_length(case_field(result, (size_t)i, "weights_sha256")), 64);
    }
    const json_t *row = find_row(result, 1, "decode_tok_s");
    assert_string_equal(result_get_text(row, "quant"), "q8_0");
    assert_near(result_get_number(row, "ratio"),
                row_value(result, 1, "decode_tok_s") / row_value(result, 0, "decode_tok_s"), 1e-9);
    assert_true(result_get_number(row, "n_gen") == 8 && result_get_number(row, "n_depth") == 4);
    assert_int_equal(json_array_size(json_object_get(json_object_get(result, "machine"), "placements")), 1);
    json_decref(result);
}

static void an_encoder_has_samples_and_no_decode(void **state)
{
    (void)state;
    const char *model = tiny_write(&(tiny_options){.architecture = "BertForTokenClassification"});
    json_t *result = parse_json(program_output(
        RIDGE("bench", model, "-q", "f32", "-p", "8", "--batch", "3", "-r", "2", "-t", "1", "--json", "-")));
    const json_t *row = find_row(result, 0, "prefill_tok_s");
    assert_int_equal(json_array_size(json_object_get(row, "samples")), 2);
    assert_true(result_get_number(row, "low") <= result_get_number(row, "value"));
    assert_near(row_value(result, 0, "prefill_tok_s") / row_value(result, 0, "items_s"), 8, 1e-9);
    /* 24 tokens through 2 layers and 5 labels; 3 times 64 pairs in 2 layers of 2 heads. */
    assert_near(row_value(result, 0, "prefill_flops"),
                2 * 24 * (2 * (4 * 64 * 64 + 2 * 96 * 64) + 5 * 64) + 3 * 64 * 2 * 2 * 4 * 32, 0);
    assert_null(find_row(result, 0, "decode_tok_s"));
    assert_null(find_row(result, 0, "kv_cache_bytes"));
    json_decref(result);
}

static void the_cache_counts_as_it_is_stored(void **state)
{
    (void)state;
    json_t *result =
        parse_json(program_output(RIDGE("bench", tiny_write(NULL), "-q", "q8_0,q8_0+kv=q4_0", "-p", "0", "-n",
                                        "1", "-d", "99", "-r", "1", "-t", "1", "--json", "-")));
    /* Keys and values of one head of 32 in 2 layers; 100 tokens, in two pages. */
    assert_near(row_value(result, 1, "kv_bytes_per_token"), 4 * 18, 0);
    assert_near(row_value(result, 1, "kv_cache_bytes"), 128 * 4 * 18, 0);
    assert_near(row_value(result, 0, "decode_bytes_per_token") -
                    row_value(result, 1, "decode_bytes_per_token"),
                100 * 4 * (64 - 18), 0);
    json_decref(result);
}

static void peak_memory_is_that_of_one_recipe(void **state)
{
    (void)state;
    const char *folder = tiny_write(NULL);
    tiny_edit_config(folder, "{\"vocab_size\": 131072}");
    json_t *result = parse_json(program_output(RIDGE("bench", test_string("shape:%s/config.json", folder),
                                                     "-q", "f32,q8_0", "-p", "0", "-n", "0", "--json", "-")));
    double saved = row_value(result, 0, "weight_bytes") - row_value(result, 1, "weight_bytes");
    assert_true(saved > 49e6);
    assert_true(row_value(result, 0, "peak_rss_bytes") - row_value(result, 1, "peak_rss_bytes") >
                0.8 * saved);
    json_decref(result);
}

static void deltas_are_against_f32_even_when_it_is_not_listed(void **state)
{
    (void)state;
    const char *model = tiny_write(NULL);
    const char *data = long_text();
    json_t *alone = parse_json(program_output(RIDGE("eval", model, "-q", "q4_0", "--task", "perplexity",
                                                    "--data", data, "--limit", "2", "--json", "-")));
    json_t *both =
        parse_json(program_output(RIDGE("bench", model, "-q", "f32,q4_0", "-p", "0", "-n", "0", "--task",
                                        "perplexity", "--data", data, "--limit", "2", "--json", "-")));
    const json_t *row = find_row(alone, 0, "perplexity");
    assert_true(result_get_number(row, "low") >= 1);
    const json_t *warnings = json_object_get(alone, "warnings");
    expect_contains(json_string_value(json_array_get(warnings, json_array_size(warnings) - 1)),
                    "rest on only 2 chunks");
    double delta = row_value(both, 1, "perplexity") - row_value(both, 0, "perplexity");
    assert_true(delta != 0 && result_get_number(row, "n") == 2 * 255);
    assert_near(result_get_number(row, "delta"), delta, 1e-9);
    assert_true(result_get_number(row, "delta_low") < delta && delta < result_get_number(row, "delta_high"));
    assert_near(row_value(alone, -1, "perplexity"), row_value(both, 0, "perplexity"), 0);
    assert_int_equal(strlen(result_get_text(json_object_get(alone, "task"), "data_sha256")), 64);

    /* Against a copy of itself, a recipe loses nothing. */
    const char *table =
        program_output(RIDGE("eval", model, "-q", "q4_0", "--task", "perplexity", "--data", data, "--limit",
                             "2", "--reference", test_string("%s@Q4_0", tiny_write(NULL))));
    expect_contains(table, "+0.000  [+0.000, +0.000]");
    expect_contains(table, test_string(" at q4_0 (perplexity %.3f).", row_value(both, 1, "perplexity")));
    json_decref(alone);
    json_decref(both);
}

static void a_forced_kernel_says_what_it_could_not_take(void **state)
{
    (void)state;
    const ridge_variant *scalar = NULL;
    for (size_t i = 0; i < ridge_variant_count(); i++) {
        const ridge_variant *variant = ridge_variant_at(i);
        if (variant->kind == RIDGE_KERNEL_GEMM && variant->format == ridge_format_find("q8_0") &&
            !variant->needs)
            scalar = variant;
    }
    if (!scalar)
        test_fail("q8_0 has no scalar GEMM");
    outcome run = RIDGE("eval", tiny_write(NULL), "-q", "q8_0+head=f32", "--kernel", scalar->name, "--task",
                        "perplexity", "--data", long_text(), "--limit", "1", "--json", "-");
    json_t *result = parse_json(program_output(run));
    expect_contains(run.err, "cannot take head\n");
    assert_int_equal(json_array_size(case_field(result, 0, "not_forced")), 1);
    const json_t *operations = case_field(result, 0, "operations");
    size_t taken = 0;
    for (size_t i = 0; i < json_array_size(operations); i++) {
        const json_t *op = json_array_get(operations, i);
        if (strcmp(result_get_text(op, "variant"), scalar->name) == 0) {
            assert_string_not_equal(result_get_text(op, "activations"), "f32");
            taken++;
        }
    }
    assert_int_equal(taken, 4);
    assert_true(json_is_null(json_object_get(json_object_get(result, "reference"), "kernel")));
    json_decref(result);
}

static void workers_and_chunks_are_timed_on_the_texts(void **state)
{
    (void)state;
    const char *model = tiny_write(&(tiny_options){.architecture = "BertForSequenceClassification"});
    const char *data = test_write_text(test_folder(), "a.csv", "text,label\na b c d e,0\nf g,1\n");
    json_t *result = parse_json(
        program_output(RIDGE("bench", model, "-q", "f32", "-p", "0", "-r", "1", "-t", "1", "--workers", "1,2",
                             "--chunk", "0,4", "--task", "classify", "--data", data, "--json", "-")));
    for (int i = 0; i < 4; i++) {
        const json_t *row = find_row(result, i, "task_items_s");
        assert_true(result_get_number(row, "workers") == (i < 2 ? 1 : 2));
        assert_true(result_get_number(row, "threads") == 1);
        assert_true(result_get_number(row, "chunk") == i % 2 * 4);
        assert_true(result_get_number(row, "chunks") == (i % 2 ? 4 : 2));
        assert_near(row_value(result, i, "task_tok_s") / row_value(result, i, "task_items_s"), 3.5, 1e-9);
        /* Whole texts in f32 are the reference. */
        assert_int_equal(find_row(result, i, "flipped") != NULL, i % 2);
    }
    json_decref(result);

    result = parse_json(program_output(RIDGE("bench", model, "-q", "f32", "-p", "8", "-r", "1", "--workers",
                                             "2", "--batch", "3", "--json", "-")));
    assert_near(row_value(result, 0, "items_s") * row_value(result, 0, "ttft_ms") / 1e3, 2 * 3, 1e-9);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decoder_is_counted_as_by_hand),
        cmocka_unit_test(an_encoder_has_samples_and_no_decode),
        cmocka_unit_test(peak_memory_is_that_of_one_recipe),
        cmocka_unit_test(the_cache_counts_as_it_is_stored),
        cmocka_unit_test(deltas_are_against_f32_even_when_it_is_not_listed),
        cmocka_unit_test(a_forced_kernel_says_what_it_could_not_take),
        cmocka_unit_test(workers_and_chunks_are_timed_on_the_texts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
