/* --calibrate from end to end, on tiny models. */
#include "harness/report/result.h"
#include "models/io/sha256.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <string.h>

#define UNSEEN "the last dog ran over a red hill"
#define NPY_HEADER 128

/* Lines of a few words in a random order. */
static const char *write_sample(const char *name, size_t lines, uint64_t seed)
{
    static const char *const words[] = {"the", "a",    "dog",  "red", "hill",
                                        "ran", "over", "last", "and", "sold"};
    const char *text = "";
    for (size_t line = 0; line < lines; line++) {
        float draws[6];
        tiny_uniform(draws, 6, "sample", seed * lines + line);
        const char *sentence = "";
        for (size_t i = 0; i < 6; i++)
            sentence = test_string("%s%s%s", sentence, i ? " " : "", words[(size_t)((draws[i] + 1) * 5)]);
        text = test_string("%s%s\n", text, sentence);
    }
    return test_write_text(test_folder(), name, text);
}

typedef struct {
    const char *bytes;
    size_t size;
} logits;

static logits logits_of(const char *model, const char *recipe, const char *sample, const char *threads)
{
    const char *path = test_string("%s/logits.npy", test_folder());
    program_output(RIDGE("logits", model, "-q", recipe, "--prompt", UNSEEN, "-o", path, "-t", threads,
                         sample ? "--calibrate" : NULL, sample));
    logits out;
    out.bytes = test_read(path, &out.size);
    return out;
}

static double distance(logits a, logits b)
{
    assert_int_equal(a.size, b.size);
    double sum = 0;
    for (size_t at = NPY_HEADER; at < a.size; at += sizeof(float)) {
        float x, y;
        memcpy(&x, a.bytes + at, sizeof x);
        memcpy(&y, b.bytes + at, sizeof y);
        sum += (double)(x - y) * (x - y);
    }
    return sum;
}

static void lowers_the_error_on_other_text(void **state)
{
    const char *model = tiny_write(&(tiny_options){.architecture = *state});
    const char *sample = write_sample("sample.txt", 50, 1), *recipe = "q4_0+emb=f32+head=f32";
    const logits exact = logits_of(model, "f32", NULL, "1");
    const double plain = distance(logits_of(model, recipe, NULL, "1"), exact);
    const double calibrated = distance(logits_of(model, recipe, sample, "1"), exact);
    if (!(calibrated < 0.75 * plain))
        test_fail("the squared error is %g with calibration, and %g without", calibrated, plain);
}

static void the_weights_follow_the_text_and_reach_a_file(void **state)
{
    (void)state;
    const char *model = tiny_write(NULL), *sample = write_sample("sample.txt", 8, 1);
    const logits first = logits_of(model, "int4", sample, "1");
    assert_true(distance(logits_of(model, "int4", write_sample("other.txt", 8, 2), "1"), first) > 0);
    const char *file = test_string("%s/model.gguf", test_folder());
    program_output(RIDGE("quantize", model, "-q", "int4", "-o", file, "-t", "2", "--calibrate", sample));
    assert_true(distance(logits_of(file, "stored", NULL, "1"), first) == 0);
}

static void results_say_what_was_calibrated(void **state)
{
    (void)state;
    const char *model = tiny_write(NULL), *sample = write_sample("sample.txt", 60, 1);
    outcome run =
        RIDGE("eval", model, "-q", "q8_0,q4_0", "--task", "perplexity", "--data", sample, "--limit", "1",
              "--reference", "@q4_0", "--calibrate", sample, "--calibrate-tokens", "100", "--json", "-");
    json_t *result = parse_json(program_output(run));
    expect_contains(run.err, "calibration samples 100 tokens");
    expect_contains(run.err, "too few to calibrate well");
    char hash[65];
    assert_int_equal(ridge_sha256_file(hash, sample, NULL), RIDGE_OK);
    const json_t *cases = json_object_get(result, "cases");
    assert_true(json_is_null(json_object_get(json_array_get(cases, 0), "calibration_sha256")));
    assert_true(json_is_null(json_object_get(json_object_get(result, "reference"), "calibration_sha256")));
    assert_string_equal(result_get_text(json_array_get(cases, 1), "calibration_sha256"), hash);
    assert_true(result_get_number(json_array_get(cases, 1), "calibration_tokens") == 100);
    assert_true(row_value(result, 1, "kl_divergence") > 0);
    json_decref(result);
}

static void bad_input_is_named(void **state)
{
    (void)state;
    const char *model = tiny_write(&(tiny_options){.architecture = "BertForSequenceClassification"});
    const char *cases[][2] = {
        {test_string("%s/absent.txt", test_folder()), "absent.txt"},
        {test_write_text(test_folder(), "blank.txt", " \r\n\n"), "blank.txt has no text"},
        {test_write_text(test_folder(), "latin.txt", "caf\xe9 au lait"),
         "latin.txt is not UTF-8 text: see byte 3"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++)
        program_expect_error(RIDGE("run", model, "-q", "q4_0", "--prompt", "a", "--calibrate", cases[i][0]),
                             2, cases[i][1]);
    const char *word = test_write_text(test_folder(), "word.txt", "a");
    program_expect_error(RIDGE("run", model, "--prompt", "a", "--calibrate-tokens", "99"), 2,
                         "needs --calibrate");
    program_expect_error(RIDGE("bench", "shape:llama-3.2-1b", "-q", "q4_0", "--calibrate", word), 2,
                         "random weights");
    expect_contains(RIDGE("run", model, "--prompt", "a", "--calibrate", word).err, "has no effect");
    program_output(RIDGE("run", model, "-q", "q4_0", "--prompt", "a", "--calibrate", word));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"lowers_a_decoders_error", lowers_the_error_on_other_text, .initial_state = "LlamaForCausalLM"},
        {"lowers_an_encoders_error", lowers_the_error_on_other_text, .initial_state = "BertModel"},
        cmocka_unit_test(the_weights_follow_the_text_and_reach_a_file),
        cmocka_unit_test(results_say_what_was_calibrated),
        cmocka_unit_test(bad_input_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
