/* Tokenizers in GGUF keys that are written by hand, as other tools write them, and the ones that are refused.
 */
#include "models/tokenizer/gguf.h"
#include "tests/tokenizer/check.h"

#include <stdlib.h>

#define KEY(name) "tokenizer.ggml." name
#define MARK "\xe2\x96\x81"

/* Lists have | between their items. What is NULL is left out. */
typedef struct {
    const char *model, *pre, *tokens, *types, *scores, *merges, *json, *charsmap;
    const char *on, *off; /* the keys of flags */
    const char *eos;
} keys;

static void put_list(ridge_gguf_header *header, const char *key, ridge_gguf_type type, const char *items)
{
    if (items)
        ridge_gguf_put_array(header, key, type);
    for (const char *item = items; item; item = strchr(item, '|') ? strchr(item, '|') + 1 : NULL) {
        float number = strtof(item, NULL);
        if (type == RIDGE_GGUF_STRING)
            ridge_gguf_push_string(header, item, strcspn(item, "|"));
        else if (type == RIDGE_GGUF_F32)
            ridge_gguf_push(header, &number);
        else
            ridge_gguf_push(header, &(int32_t){(int32_t)number});
    }
}

static const char *file_with(keys given)
{
    ridge_gguf_header header = {0};
    const char *const texts[][2] = {
        {KEY("model"), given.model}, {KEY("pre"), given.pre}, {"tokenizer.huggingface.json", given.json}};
    for (size_t i = 0; i < RIDGE_COUNT(texts); i++)
        if (texts[i][1])
            ridge_gguf_put_string(&header, texts[i][0], texts[i][1]);
    put_list(&header, KEY("tokens"), RIDGE_GGUF_STRING, given.tokens);
    put_list(&header, KEY("merges"), RIDGE_GGUF_STRING, given.merges);
    put_list(&header, KEY("token_type"), RIDGE_GGUF_I32, given.types);
    put_list(&header, KEY("scores"), RIDGE_GGUF_F32, given.scores);
    put_list(&header, KEY("precompiled_charsmap"), RIDGE_GGUF_U8, given.charsmap);
    if (given.on)
        ridge_gguf_put_bool(&header, given.on, true);
    if (given.off)
        ridge_gguf_put_bool(&header, given.off, false);
    if (given.eos)
        ridge_gguf_put_u32(&header, KEY("eos_token_id"), (uint32_t)strtoul(given.eos, NULL, 10));
    return save_header(&header);
}

static void check_keys(keys given, const char *text, const char *expected)
{
    ridge_tokenizer *tokenizer;
    assert_ok(load_gguf(&tokenizer, file_with(given), &err));
    check_tokens(tokenizer, text, expected);
    ridge_tokenizer_free(tokenizer);
}

static void sentencepiece_merges_by_score(void **state)
{
    (void)state;
    keys llama = {.model = "llama",
                  .tokens = "<unk>|<s>|</s>|<0x78>|" MARK "|a|b|ab|ba|aa",
                  .types = "2|3|3|6|1|1|1|1|1|1",
                  .scores = "0|0|0|0|0|0|0|-2|1|-2"};
    check_keys(llama, "aba", "1:0-0 4:0-1 5:0-1 8:1-3");
    check_keys(llama, "aab", "1:0-0 4:0-1 9:0-2 6:2-3"); /* of equals, the leftmost */
    check_keys(llama, "xyz</s>a", "1:0-0 4:0-1 3:0-1 0:1-3 2:3-7 4:7-8 5:7-8");
    llama.off = KEY("add_space_prefix");
    llama.on = KEY("add_eos_token");
    check_keys(llama, "a b", "1:0-0 5:0-1 4:1-2 6:2-3 2:0-0");
}

static void the_pre_name_sets_the_words(void **state)
{
    (void)state;
    keys gpt2 = {.model = "gpt2",
                 .tokens = "1|11|1111|111|<e>|[PAD5]",
                 .types = "1|1|1|1|1|5",
                 .merges = "1 1|11 11",
                 .off = KEY("add_bos_token"),
                 .eos = "4"};
    static const char *const cases[][2] = {
        {"gpt-2", "2:0-4"},          {"qwen2", "0:0-1 0:1-2 0:2-3 0:3-4"},
        {"llama3", "3:0-3 0:3-4"},   {"dbrx", "1:0-2 0:2-3 0:3-4"},
        {NULL, "1:0-2 0:2-3 0:3-4"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++) {
        gpt2.pre = cases[i][0];
        check_keys(gpt2, "1111", cases[i][1]);
    }
    ridge_tokenizer *tokenizer;
    assert_ok(load_gguf(&tokenizer, file_with(gpt2), &err));
    assert_int_equal(ridge_tokenizer_size(tokenizer), 5);
    assert_int_equal(ridge_tokenizer_eos(tokenizer), 4);
    assert_int_equal(ridge_tokenizer_bos(tokenizer), -1);
    check_tokens(tokenizer, "<e>", "4:0-3"); /* though the file calls it a normal token */
    assert_true(ridge_token_is_special(tokenizer, 4));
    ridge_tokenizer_free(tokenizer);
}

static void bad_keys(void **state)
{
    (void)state;
    static const struct {
        keys given;
        ridge_status status;
        const char *words;
    } cases[] = {
        {{.tokens = "a"}, RIDGE_NOT_FOUND, "has no tokenizer"},
        {{.model = "none"}, RIDGE_NOT_FOUND, "has no tokenizer"},
        {{.model = "rwkv"}, RIDGE_UNSUPPORTED, "model \"rwkv\" is not supported"},
        {{.model = "gpt2", .pre = "qwen"}, RIDGE_UNSUPPORTED, "pre-tokenizer \"qwen\" is not supported"},
        {{.model = "bert"}, RIDGE_INVALID, "tokens is missing"},
        {{.model = "gpt2", .tokens = "a"}, RIDGE_INVALID, "merges is missing"},
        {{.model = "llama", .tokens = "a"}, RIDGE_INVALID, "scores is missing"},
        {{.model = "llama", .tokens = "a|b", .scores = "0"}, RIDGE_INVALID, "1 items for 2 tokens"},
        {{.model = "bert", .tokens = "a|b", .types = "1"}, RIDGE_INVALID, "1 items for 2 tokens"},
        {{.model = "llama", .tokens = "a|b", .scores = "0|nan"}, RIDGE_INVALID, "token 1 is not a finite"},
        {{.model = "llama", .tokens = "a|\xff", .scores = "0|0"}, RIDGE_INVALID, "token 1 is not UTF-8"},
        {{.model = "llama", .tokens = "a", .scores = "0"}, RIDGE_INVALID, "bos_token_id is missing"},
        {{.model = "t5", .tokens = "a|b", .scores = "0|0", .eos = "2"}, RIDGE_INVALID, "eos_token_id"},
        {{.model = "t5", .tokens = "a|b", .scores = "0|0", .charsmap = "8|0|0|0|0"},
         RIDGE_INVALID,
         "cut short"},
        {{.model = "gpt2", .tokens = "a", .merges = "a"}, RIDGE_INVALID, "merge 1 is not a pair"},
        {{.model = "gpt2", .tokens = "a", .merges = "a a"}, RIDGE_INVALID, "merge 1 needs \"aa\""},
        {{.model = "none", .json = "{"}, RIDGE_INVALID, "tokenizer.huggingface.json: the JSON is cut short"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++) {
        const char *path = file_with(cases[i].given);
        ridge_tokenizer *tokenizer;
        assert_fails(load_gguf(&tokenizer, path, &err), cases[i].status, cases[i].words);
        assert_fails(load_gguf(&tokenizer, path, &err), cases[i].status, path);
        assert_null(tokenizer);
    }
}

static void roles_and_template_travel(void **state)
{
    (void)state;
    const char *folder = test_folder();
    test_write_text(folder, "vocab.txt", "[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\nE\n##s\n[x]\n");
    test_write_text(folder, "tokenizer_config.json",
                    "{\"do_lower_case\": false, \"chat_template\": \"{{ x }}\"}");
    ridge_gguf_header header = {0};
    bool portable;
    assert_ok(ridge_tokenizer_to_gguf(&header, &portable, folder, 10, -1, 7, &err));
    assert_true(portable);
    const char *whole = save_header(&header), *const paths[] = {whole, without_json(whole)};
    for (size_t i = 0; i < RIDGE_COUNT(paths); i++) {
        ridge_tokenizer *tokenizer;
        assert_ok(load_gguf(&tokenizer, paths[i], &err));
        check_tokens(tokenizer, "Es e[MASK]", "1:0-0 5:0-1 6:1-2 0:3-4 4:4-10 2:0-0");
        assert_string_equal(ridge_tokenizer_chat_template(tokenizer), "{{ x }}");
        assert_int_equal(ridge_tokenizer_eos(tokenizer), 7);
        assert_int_equal(ridge_tokenizer_size(tokenizer), 8);
        ridge_tokenizer_free(tokenizer);
    }

    ridge_gguf *gguf;
    assert_ok(ridge_gguf_open(&gguf, whole, &err));
    const ridge_gguf_value *tokens = ridge_gguf_find(gguf, KEY("tokens"));
    static const char *const spelled[] = {"[UNK]",   "[CLS]", "[SEP]",     "[PAD]",  "[MASK]",
                                          "\u2581E", "s",     "\u2581[x]", "[PAD8]", "[PAD9]"};
    assert_int_equal(tokens->count, RIDGE_COUNT(spelled));
    const char *cursor = tokens->data;
    for (size_t i = 0; i < RIDGE_COUNT(spelled); i++)
        assert_true(ridge_gguf_equals(ridge_gguf_next_string(&cursor), spelled[i]));
    ridge_gguf_free(gguf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sentencepiece_merges_by_score),
        cmocka_unit_test(the_pre_name_sets_the_words),
        cmocka_unit_test(bad_keys),
        cmocka_unit_test(roles_and_template_travel),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
