/* Text at the edges: not UTF-8, with NULs, outside the vocabulary, and very long. */
#include "tests/tokenizer/check.h"

#include <stdlib.h>
#include <string.h>

#define MODEL                                                                                                \
    "`model`:{`vocab`:{`a`:0,`aa`:1,`aaaa`:2,`\\u0000`:3,`b`:4,`\\u0301`:6,`\\u0323`:7},`merges`:[`a "       \
    "a`,`aa aa`]}"

static void other_bytes_are_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "ab\x80",         "ab\xc3",         "ab\xc3z",        "ab\xc0\x80",
        "ab\xe0\x9f\xbf", "ab\xed\xa0\x80", "ab\xf0\x9f\x98", "ab\xf4\x90\x80\x80",
        "ab\xff",
    };
    ridge_tokenizer *tokenizer = load_folder(folder_with("{" MODEL "}"));
    ridge_tokens tokens = {0};
    for (size_t i = 0; i < RIDGE_COUNT(texts); i++) {
        assert_ok(ridge_tokenize(&tokens, tokenizer, texts[i], 2, true, &err));
        assert_int_equal(tokens.count, 2);
        assert_fails(ridge_tokenize(&tokens, tokenizer, texts[i], strlen(texts[i]), true, &err),
                     RIDGE_INVALID, "at offset 2");
        assert_int_equal(tokens.count, 0);
    }
    assert_ok(ridge_tokenize(&tokens, tokenizer, NULL, 0, true, &err));
    assert_int_equal(tokens.count, 0);
    ridge_tokens_release(&tokens);
    ridge_tokenizer_free(tokenizer);
}

static void gaps_in_the_vocabulary(void **state)
{
    (void)state;
    ridge_tokenizer *tokenizer = load_folder(folder_with("{" MODEL "}"));
    /* Characters with no token are dropped, merges reach across them, and later spans stay true. */
    check_tokens(tokenizer, "xaxaxb", "1:1-4 4:5-6");
    check_tokens(tokenizer, "x", "");
    check_decoded(tokenizer, "a\0b", 3, " a \0 b", 6);

    static const int32_t absent[] = {-1, 5, 8, INT32_MAX};
    for (size_t i = 0, length; i < RIDGE_COUNT(absent); i++) {
        assert_null(ridge_token_bytes(tokenizer, absent[i], &length));
        assert_false(ridge_token_is_special(tokenizer, absent[i]));
    }
    assert_int_equal(ridge_tokenizer_size(tokenizer), 8);
    assert_int_equal(ridge_tokenizer_first_special(tokenizer), -1);
    ridge_tokenizer_free(tokenizer);
}

static void added_tokens_decode_as_written(void **state)
{
    (void)state;
    ridge_tokenizer *tokenizer =
        load_folder(folder_with("{`model`:{`vocab`:{`a`:0},`merges`:[]},`added_tokens`:[{`id`:1,`content`:`"
                                "\\u00e9`}],`decoder`:{`type`:`ByteLevel`}}"));
    check_decoded(tokenizer, "\xc3\xa9", 2, "\xc3\xa9", 2);
    ridge_tokenizer_free(tokenizer);
}

/* Tokenizes a megabyte of one unit, repeated. Quadratic work would not end. */
static ridge_tokens tokenize_repeated(const char *json, const char *unit)
{
    size_t length = 1 << 20, unit_length = strlen(unit);
    char *text = malloc(length);
    if (!text)
        test_fail("out of memory");
    for (size_t i = 0; i < length; i++)
        text[i] = unit[i % unit_length];
    ridge_tokenizer *tokenizer = load_folder(folder_with(json));
    ridge_tokens tokens = {0};
    assert_ok(ridge_tokenize(&tokens, tokenizer, text, length, true, &err));
    ridge_tokenizer_free(tokenizer);
    free(text);
    return tokens;
}

static void one_long_word(void **state)
{
    (void)state;
    static const char json[] = "{`pre_tokenizer`:{`type`:`ByteLevel`,`add_prefix_space`:false}," MODEL "}";
    ridge_tokens tokens = tokenize_repeated(json, "a");
    assert_int_equal(tokens.count, 1 << 18);
    for (size_t i = 0; i < tokens.count; i++)
        assert_true(tokens.ids[i] == 2 && tokens.spans[i].begin == 4 * i && tokens.spans[i].end == 4 * i + 4);
    ridge_tokens_release(&tokens);

    /* No merge crosses a b, so this word is taken in stretches. */
    static const int32_t ids[] = {2, 1, 0, 4};
    tokens = tokenize_repeated(json, "aaaaaaab");
    assert_int_equal(tokens.count, 1 << 19);
    for (size_t i = 0; i < tokens.count; i++)
        assert_int_equal(tokens.ids[i], ids[i % 4]);
    ridge_tokens_release(&tokens);
}

static void one_long_word_of_unigrams(void **state)
{
    (void)state;
    ridge_tokens tokens =
        tokenize_repeated("{`model`:{`vocab`:[[`a`,-1],[`aa`,-15e-1],[`?`,0]],`unk_id`:2}}", "aaxy");
    assert_int_equal(tokens.count, 1 << 19);
    for (size_t i = 0; i < tokens.count; i++)
        assert_true(tokens.ids[i] == (i % 2 ? 2 : 1) && tokens.spans[i].end == 2 * i + 2);
    ridge_tokens_release(&tokens);
}

static void unigram_with_no_unknown_token(void **state)
{
    (void)state;
    ridge_tokenizer *tokenizer = load_folder(folder_with("{`model`:{`vocab`:[[`a`,-1]]}}"));
    ridge_tokens tokens = {0};
    assert_fails(ridge_tokenize(&tokens, tokenizer, "ax", 2, true, &err), RIDGE_INVALID, "U+0078");
    ridge_tokens_release(&tokens);
    ridge_tokenizer_free(tokenizer);
}

static void one_long_run_of_marks(void **state)
{
    (void)state;
    ridge_tokens tokens = tokenize_repeated("{`normalizer`:{`type`:`NFC`}," MODEL "}", "\xcc\x81\xcc\xa3");
    assert_int_equal(tokens.count, 1 << 19);
    for (size_t i = 0; i < tokens.count; i++) /* dots below come before acutes */
        assert_int_equal(tokens.ids[i], i < tokens.count / 2 ? 7 : 6);
    ridge_tokens_release(&tokens);
}

static void a_pattern_that_explodes_is_an_error(void **state)
{
    (void)state;
    ridge_tokenizer *tokenizer = load_folder(
        folder_with("{`pre_tokenizer`:{`type`:`Split`,`pattern`:{`Regex`:`(a|aa)+$`}}," MODEL "}"));
    const char *text = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab";
    ridge_tokens tokens = {0};
    assert_fails(ridge_tokenize(&tokens, tokenizer, text, strlen(text), true, &err), RIDGE_UNSUPPORTED,
                 "gave up");
    ridge_tokens_release(&tokens);
    ridge_tokenizer_free(tokenizer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_bytes_are_refused),
        cmocka_unit_test(gaps_in_the_vocabulary),
        cmocka_unit_test(added_tokens_decode_as_written),
        cmocka_unit_test(one_long_word),
        cmocka_unit_test(one_long_word_of_unigrams),
        cmocka_unit_test(unigram_with_no_unknown_token),
        cmocka_unit_test(one_long_run_of_marks),
        cmocka_unit_test(a_pattern_that_explodes_is_an_error),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
