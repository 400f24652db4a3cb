/* Every component, on a tiny vocabulary, against the ids and spans of `tokenizers`. */
#include "tests/tokenizer/check.h"

static json_t *parse_member(const json_t *object, const char *name)
{
    json_t *parsed = json_loads(json_string_value(json_object_get(object, name)), 0, NULL);
    assert_non_null(parsed);
    return parsed;
}

static ridge_tokenizer *load_pipeline(const json_t *expected, const char *name)
{
    json_t *file = parse_member(expected, "base");
    json_t *changes = parse_member(json_object_get(json_object_get(expected, "pipelines"), name), "changes");
    json_object_update(json_object_get(file, "model"), json_object_get(changes, "model"));
    json_object_del(changes, "model");
    json_object_update(file, changes);
    const char *folder = test_folder();
    assert_int_equal(json_dump_file(file, test_string("%s/tokenizer.json", folder), 0), 0);
    json_decref(changes);
    json_decref(file);
    return load_folder(folder);
}

static void pipelines_match_the_library(void **state)
{
    json_t *pipelines = json_object_get(*state, "pipelines");
    assert_true(json_object_size(pipelines) > 0);
    for (void *at = json_object_iter(pipelines); at; at = json_object_iter_next(pipelines, at)) {
        const char *name = json_object_iter_key(at);
        ridge_tokenizer *tokenizer = load_pipeline(*state, name);
        check_texts(tokenizer, json_object_get(*state, "texts"),
                    json_object_get(json_object_iter_value(at), "tokens"), name);
        ridge_tokenizer_free(tokenizer);
    }
}

static void byte_level_decodes_to_the_text(void **state)
{
    ridge_tokenizer *tokenizer = load_pipeline(*state, "llama 3");
    const json_t *texts = json_object_get(*state, "texts");
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        size_t length = json_string_length(json_array_get(texts, i));
        check_decoded(tokenizer, text, length, text, length);
    }
    /* The first 256 tokens are the alphabet. */
    bool seen[256] = {false};
    for (int32_t id = 0; id < 256; id++) {
        size_t length;
        unsigned char byte = (unsigned char)*ridge_token_bytes(tokenizer, id, &length);
        assert_int_equal(length, 1);
        assert_false(seen[byte]);
        seen[byte] = true;
    }
    int32_t start = ridge_tokenizer_first_special(tokenizer);
    assert_int_equal(start, ridge_tokenizer_size(tokenizer) - 1);
    assert_true(ridge_token_is_special(tokenizer, start));
    assert_false(ridge_token_is_special(tokenizer, start - 1));
    ridge_tokenizer_free(tokenizer);
}

int main(void)
{
    json_t *expected = load_expected("pipelines.json");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(pipelines_match_the_library, expected),
        cmocka_unit_test_prestate(byte_level_decodes_to_the_text, expected),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(expected);
    return test_exit_status(failures);
}
