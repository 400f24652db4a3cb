/* Chat formats, against what Transformers makes of the same templates. */
#include "tests/models/reference.h"
#include "tests/models/tiny.h"

#include <ridge/chat.h>

#include <string.h>

static ridge_tokenizer *tokenizer_with(const char *template, const char *bos)
{
    const char *folder = test_folder();
    tiny_write_bpe(folder);
    json_t *settings = json_pack("{s:s*, s:s*}", "chat_template", template, "bos_token", bos);
    assert_int_equal(json_dump_file(settings, test_string("%s/tokenizer_config.json", folder), 0), 0);
    json_decref(settings);
    ridge_tokenizer *tokenizer;
    assert_ok(ridge_tokenizer_load(&tokenizer, folder, &err));
    return tokenizer;
}

static void formats_as_transformers_does(void **state)
{
    (void)state;
    json_t *cases = reference_load("chat.json");
    ridge_tokens got = {0}, expected = {0};
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        const char *user = reference_string(item, "user"), *prompt = reference_string(item, "prompt");
        ridge_tokenizer *tokenizer = tokenizer_with(reference_string(item, "template"), "<|endoftext|>");
        ridge_chat *chat;
        assert_ok(ridge_chat_open(&chat, tokenizer, reference_string(item, "system"), &err));
        assert_ok(ridge_chat_tokenize(&got, chat, user, strlen(user), &err));
        assert_ok(ridge_tokenize(&expected, tokenizer, prompt, strlen(prompt), false, &err));
        if (got.count != expected.count || memcmp(got.ids, expected.ids, got.count * sizeof *got.ids) != 0)
            test_fail("%s: the prompt is not %s", reference_string(item, "name"), prompt);
        assert_fails(ridge_chat_tokenize(&got, chat, "ab\xff", 3, &err), RIDGE_INVALID,
                     "not UTF-8 at byte 2");
        ridge_chat_free(chat);
        ridge_tokenizer_free(tokenizer);
    }
    ridge_tokens_release(&got);
    ridge_tokens_release(&expected);
    json_decref(cases);
}

static void refuses_what_it_cannot_follow(void **state)
{
    (void)state;
    static const struct {
        const char *template, *system;
        ridge_status status;
        const char *words;
    } cases[] = {
        {NULL, NULL, RIDGE_UNSUPPORTED, "no chat template"},
        {"{{ '<|im_start|>' + message['role'] + '\\n' + message['content'] + '<|im_end|>' + '\\n' }}"
         "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>' }}{% endif %}",
         NULL, RIDGE_UNSUPPORTED, "not a known form"},
        {"{{ 'unfinished \\", NULL, RIDGE_UNSUPPORTED, "not a known form"},
        {"{# {{ '[INST] ' + message['content'] + ' [/INST]' }}", NULL, RIDGE_UNSUPPORTED, "not a known form"},
        {"{{ '[INST] ' + message['content'] + ' [/INST]' }}", "Be brief.", RIDGE_INVALID,
         "no system message"},
        {"{{ bos_token }}{{ '[INST] ' + message['content'] + ' [/INST]' }}", NULL, RIDGE_INVALID,
         "bos_token"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++) {
        ridge_tokenizer *tokenizer = tokenizer_with(cases[i].template, NULL);
        ridge_chat *chat;
        assert_fails(ridge_chat_open(&chat, tokenizer, cases[i].system, &err), cases[i].status,
                     cases[i].words);
        ridge_tokenizer_free(tokenizer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_as_transformers_does),
        cmocka_unit_test(refuses_what_it_cannot_follow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
