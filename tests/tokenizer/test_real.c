/* Real tokenizers against the ids of `tokenizers`, on awkward text and on whole data sets. */
#include "models/io/hub.h"
#include "models/io/sha256.h"
#include "tests/tokenizer/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char smollm[] = "HuggingFaceTB/SmolLM2-135M-Instruct";
static const char distilbert[] = "distilbert/distilbert-base-uncased-finetuned-sst-2-english";
static const char xlmr[] = "FacebookAI/xlm-roberta-base";
static const char roberta[] = "FacebookAI/roberta-base";
static const char modernbert[] = "answerdotai/ModernBERT-base";

static ridge_tokenizer *download(const char *name)
{
    ridge_error error;
    ridge_repo *repo = NULL;
    ridge_status status = ridge_repo_open(&repo, name, NULL, &error);
    if (status == RIDGE_OK)
        status = ridge_repo_fetch(repo, name == distilbert ? "vocab.txt" : "tokenizer.json", &error);
    if (status == RIDGE_OK)
        status = ridge_repo_fetch(repo, "tokenizer_config.json", &error);
    ridge_tokenizer *tokenizer = status == RIDGE_OK ? load_folder(ridge_repo_folder(repo)) : NULL;
    ridge_repo_free(repo);
    if (!tokenizer)
        test_unavailable(error.message);
    return tokenizer;
}

/* The ids of some texts, end to end. */
typedef struct {
    const ridge_tokenizer *tokenizer;
    const json_t *expected;
    int32_t *ids;
    size_t count;
} id_list;

static void add_text(id_list *list, const char *text, size_t length)
{
    ridge_tokens tokens = {0};
    assert_ok(ridge_tokenize(&tokens, list->tokenizer, text, length, true, &err));
    int32_t *ids = reallocarray(list->ids, list->count + tokens.count, sizeof *ids);
    if (!ids)
        test_fail("out of memory");
    memcpy(ids + list->count, tokens.ids, tokens.count * sizeof *ids);
    list->ids = ids;
    list->count += tokens.count;
    ridge_tokens_release(&tokens);
}

/* Empties the list. */
static void check_digest(id_list *list, const char *name)
{
    const json_t *expected = json_object_get(list->expected, name);
    char hex[65];
    ridge_sha256(hex, list->ids, list->count * sizeof *list->ids);
    assert_int_equal(list->count, json_integer_value(json_object_get(expected, "count")));
    assert_string_equal(hex, json_string_value(json_object_get(expected, "sha256")));
    free(list->ids);
    list->ids = NULL;
    list->count = 0;
}

static void awkward_text(void **state)
{
    const char *name = *state;
    ridge_tokenizer *tokenizer = download(name);
    json_t *expected = load_expected("real.json");
    id_list list = {.tokenizer = tokenizer, .expected = json_object_get(expected, name)};
    check_texts(tokenizer, json_object_get(expected, "texts"), json_object_get(list.expected, "tokens"),
                name);

    const json_t *texts = json_object_get(expected, "ids_only");
    for (size_t i = 0; i < json_array_size(texts); i++)
        add_text(&list, json_string_value(json_array_get(texts, i)),
                 json_string_length(json_array_get(texts, i)));
    check_digest(&list, "ids_only");
    json_decref(expected);
    ridge_tokenizer_free(tokenizer);
}

static void add_letters_as_one_word(id_list *list, const char *text, size_t size)
{
    char *word = malloc(size);
    if (!word)
        test_fail("out of memory");
    size_t length = 0;
    for (size_t i = 0; i < size; i++)
        if (text[i] >= 'a' && text[i] <= 'z')
            word[length++] = text[i];
    add_text(list, word, length);
    free(word);
}

static void data_sets(void **state)
{
    const char *name = *state;
    size_t size;
    const char *wikitext = test_read(test_data_file("wikitext-2-raw/wiki.test.raw"), &size);
    const char *sst2 = test_read(test_data_file("sst2/dev.tsv"), NULL);
    ridge_tokenizer *tokenizer = download(name);
    json_t *expected = load_expected("real.json");
    id_list list = {.tokenizer = tokenizer, .expected = json_object_get(expected, name)};

    add_text(&list, wikitext, size);
    check_digest(&list, "wikitext2");
    add_letters_as_one_word(&list, wikitext, size);
    check_digest(&list, "one_word");
    for (const char *end = strchr(sst2, '\n'); end && end[1]; end = strchr(end + 1, '\n'))
        add_text(&list, end + 1, strcspn(end + 1, "\t"));
    check_digest(&list, "sst2");
    json_decref(expected);
    ridge_tokenizer_free(tokenizer);
}

static void many_languages(void **state)
{
    const char *name = *state;
    json_t *expected = load_expected("real.json");
    const json_t *files = json_object_get(expected, "multilingual");
    const char *texts[32] = {0};
    size_t count = json_array_size(files);
    assert_in_range(count, 1, RIDGE_COUNT(texts));
    for (size_t i = 0; i < count; i++)
        texts[i] = test_read(test_data_file(json_string_value(json_array_get(files, i))), NULL);
    ridge_tokenizer *tokenizer = download(name);
    id_list list = {.tokenizer = tokenizer, .expected = json_object_get(expected, name)};
    check_texts(tokenizer, json_object_get(expected, "texts"), json_object_get(list.expected, "tokens"),
                name);
    for (size_t i = 0; i < count; i++)
        add_text(&list, texts[i], strlen(texts[i]));
    check_digest(&list, "multilingual");
    json_decref(expected);
    ridge_tokenizer_free(tokenizer);
}

/* llama.cpp's vectors: texts with a line of their own between them, and a line of ids for each. */
static void gguf_vectors(void **state)
{
    static const char between[] = "\n__ggml_vocab_test__\n";
    const char *file = test_string("tokenizer-vectors/ggml-vocab-%s.gguf", (const char *)*state);
    const char *text = test_read(test_data_file(test_string("%s.inp", file)), NULL);
    const char *line = test_read(test_data_file(test_string("%s.out", file)), NULL);
    ridge_tokenizer *tokenizer;
    assert_ok(load_gguf(&tokenizer, test_data_file(file), &err));
    ridge_tokens tokens = {0};
    size_t count = 0;
    for (const char *end; (end = strstr(text, between)); text = end + strlen(between), count++) {
        size_t length = (size_t)(end - text), line_length = strcspn(line, "\n");
        assert_ok(ridge_tokenize(&tokens, tokenizer, text, length, false, &err));
        const char *got = "";
        for (size_t i = 0; i < tokens.count; i++)
            got = test_string("%s %d", got, tokens.ids[i]);
        assert_string_equal(got, test_string("%.*s", (int)line_length, line));
        line += line_length + (line[line_length] == '\n');
    }
    assert_int_equal(count, 46);
    ridge_tokens_release(&tokens);
    ridge_tokenizer_free(tokenizer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"smollm_on_awkward_text", awkward_text, NULL, NULL, (void *)smollm},
        {"smollm_on_data_sets", data_sets, NULL, NULL, (void *)smollm},
        {"distilbert_on_awkward_text", awkward_text, NULL, NULL, (void *)distilbert},
        {"distilbert_on_data_sets", data_sets, NULL, NULL, (void *)distilbert},
        {"xlmr_on_many_languages", many_languages, NULL, NULL, (void *)xlmr},
        {"roberta_on_many_languages", many_languages, NULL, NULL, (void *)roberta},
        {"modernbert_on_many_languages", many_languages, NULL, NULL, (void *)modernbert},
        {"bert_vectors", gguf_vectors, NULL, NULL, (void *)"bert-bge"},
        {"gpt2_vectors", gguf_vectors, NULL, NULL, (void *)"gpt-2"},
        {"llama_vectors", gguf_vectors, NULL, NULL, (void *)"llama-spm"},
        {"mpt_vectors", gguf_vectors, NULL, NULL, (void *)"mpt"},
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
