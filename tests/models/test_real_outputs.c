/* Published checkpoints against Transformers, from text to f32 outputs: see tests/reference/real.py. */
#include "tests/models/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Scalar kernels are slow: they get the start of a decoder's text, and an encoder's short texts. */
#define SCALAR_TOKENS 24

static void check_tokens(const ridge_tokenizer *tokenizer, const json_t *item)
{
    size_t count;
    int32_t *expected = reference_tokens(item, &count);
    const char *text = reference_string(item, "text");
    ridge_tokens tokens = {0};
    assert_ok(ridge_tokenize(&tokens, tokenizer, text, strlen(text), true, &err));
    assert_int_equal(tokens.count, count);
    assert_memory_equal(tokens.ids, expected, count * sizeof *expected);
    ridge_tokens_release(&tokens);
    free(expected);
}

static void check_model(const char *name, ridge_isa isa, size_t limit)
{
    rig r = rig_open(name, "f32", (ridge_ctx_options){.isa = isa, .threads = 2});
    ridge_tokenizer *tokenizer;
    assert_ok(ridge_tokenizer_open(&tokenizer, name, NULL, &err));
    json_t *cases = reference_load("real.json");
    size_t checked = 0;
    double worst = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        bool fits =
            r.info->kind == RIDGE_MODEL_DECODER || json_array_size(json_object_get(item, "tokens")) <= limit;
        if (!fits || strcmp(reference_string(item, "name"), name) != 0)
            continue;
        if (reference_string(item, "text"))
            check_tokens(tokenizer, item);
        worst = fmax(worst, reference_check(&r, item, limit));
        checked++;
    }
    assert_true(checked > 0);
    print_message("%s: at most %.2g from Transformers\n", r.title, worst);
    json_decref(cases);
    ridge_tokenizer_free(tokenizer);
    rig_close(&r);
}

static void matches_on_the_best_kernels(void **state)
{
    rig_fetch(*state);
    check_model(*state, RIDGE_ISA_BEST, SIZE_MAX);
}

static void matches_transformers(void **state)
{
    matches_on_the_best_kernels(state);
    check_model(*state, RIDGE_ISA_SCALAR, SCALAR_TOKENS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"decoder", matches_transformers, .initial_state = RIG_SMOLLM2},
        {"classifier", matches_transformers, .initial_state = RIG_DISTILBERT},
        {"tagger", matches_transformers, .initial_state = "dslim/bert-base-NER"},
        {"bare_encoder", matches_transformers, .initial_state = "sentence-transformers/all-MiniLM-L6-v2"},
        {"gpt2", matches_on_the_best_kernels, .initial_state = "openai-community/gpt2"},
        {"modernbert", matches_on_the_best_kernels, .initial_state = "answerdotai/ModernBERT-base"},
        {"pair", matches_on_the_best_kernels, .initial_state = "cross-encoder/ms-marco-MiniLM-L6-v2"},
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
