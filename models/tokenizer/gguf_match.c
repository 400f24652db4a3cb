/* Finding GGUF's name for a pipeline. Files spell one pipeline in many ways, so it is known by what it does:
 * the words that it makes of a text on which all the schemes differ. */
#include "models/tokenizer/gguf_scheme.h"

#include <stdlib.h>
#include <string.h>

static const char probe[] =
    "We'RE sure it's 1234567 or x12, 3.14 HelloWorld's ABCdef don't I'll've 'd'm\n\n a\r\n\tb   c \n"
    "$+<=>^`~|(x) _a-b ...!/\n/ \"q\"\x01z \u0663\u0663 \u4e2d\u6587\u304b\u3002 \ud55c \u00c9\u00e9 e\u0301 "
    "q\u0307x \ufb01 \u2014\u20ac5\u00a0\u0928\u092e\u0938\u094d\u0924\u0947 \U0001f600  end";

typedef struct {
    ridge_bytes *words;
} recorder;

static ridge_status record_word(ridge_run *run, const ridge_piece *word, const void *state)
{
    ridge_bytes *words = ((const recorder *)state)->words;
    RIDGE_TRY(ridge_bytes_append(words, word->bytes, word->length, run->err));
    return ridge_bytes_append(words, "\xff", 1, run->err); /* which is in no UTF-8 */
}

static ridge_status words_of(ridge_bytes *words, const ridge_tokenizer *tokenizer, ridge_error *err)
{
    ridge_tokenizer stages = *tokenizer;
    stages.added_raw = stages.added_normalized = (ridge_added_tokens){0};
    stages.model = (ridge_token_model){record_word, &(recorder){words}};
    ridge_tokens none = {0};
    return ridge_tokenize(&none, &stages, probe, sizeof probe - 1, false, err);
}

/* RIDGE_NOT_FOUND if the scheme makes other words. */
static ridge_status compare_words(const ridge_scheme *scheme, const ridge_bytes *wanted, ridge_piece charsmap,
                                  ridge_error *err)
{
    ridge_blueprint blueprint;
    ridge_bytes words = {0};
    ridge_status status = ridge_blueprint_open(&blueprint, err);
    blueprint.charsmap = charsmap;
    if (status == RIDGE_OK)
        status = ridge_describe_scheme(&blueprint, scheme, err);
    if (status == RIDGE_OK)
        status = ridge_build_word_stages(&blueprint, err);
    if (status == RIDGE_OK)
        status = words_of(&words, blueprint.tokenizer, err);
    if (status == RIDGE_OK && (!words.data || words.length != wanted->length ||
                               memcmp(words.data, wanted->data, words.length) != 0))
        status = RIDGE_NOT_FOUND;
    free(words.data);
    ridge_blueprint_release(&blueprint);
    return status;
}

static bool option_is(const json_t *model, const char *name, const char *text)
{
    const char *value = json_string_value(json_object_get(model, name));
    return !value || strcmp(value, text) == 0;
}

/* Whether a scheme has the pipeline's kind of model, whatever its words. */
static bool model_fits(const ridge_scheme *scheme, const ridge_blueprint *built)
{
    const json_t *model = json_object_get(built->description, "model");
    bool fallback = json_is_true(json_object_get(model, "byte_fallback"));
    bool ignore_merges = json_is_true(json_object_get(model, "ignore_merges"));
    if (scheme->model == RIDGE_SCHEME_BERT)
        return option_is(model, "type", "WordPiece") && option_is(model, "continuing_subword_prefix", "##");
    if (scheme->model == RIDGE_SCHEME_T5)
        return option_is(model, "type", "Unigram") && !fallback && ridge_option_given(model, "unk_id");
    if (!option_is(model, "type", "BPE") || ignore_merges != (scheme->pre && scheme->pre->ignore_merges))
        return false;
    if (ridge_scheme_is_byte_level(scheme))
        return true;
    /* For mmbert, llama.cpp sets newlines apart, as that model's added tokens do. */
    const ridge_vocab *vocab = &built->tokenizer->vocab;
    return fallback &&
           (!scheme->pre || ridge_vocab_has(vocab, ridge_vocab_find(vocab, "\n", 1), RIDGE_TOKEN_ADDED));
}

/* Tries a model with each setting of the flags that it has. */
static ridge_status try_flags(ridge_scheme *scheme, const ridge_blueprint *built, const ridge_bytes *words,
                              ridge_error *err)
{
    bool *const flags[RIDGE_SCHEME_COUNT][2] = {
        [RIDGE_SCHEME_LLAMA] = {&scheme->space_prefix},
        [RIDGE_SCHEME_GPT2] = {&scheme->nfc},
        [RIDGE_SCHEME_BERT] = {&scheme->lowercase, &scheme->strip_accents},
        [RIDGE_SCHEME_T5] = {&scheme->merge_spaces, &scheme->space_prefix},
    };
    if (!model_fits(scheme, built))
        return RIDGE_NOT_FOUND;
    bool *first = flags[scheme->model][0], *second = flags[scheme->model][1];
    ridge_status status = RIDGE_NOT_FOUND;
    for (unsigned bits = second ? 4 : 2; bits-- > 0 && status == RIDGE_NOT_FOUND;) {
        *first = bits & 1;
        if (second)
            *second = bits & 2;
        status = compare_words(scheme, words, built->charsmap, err);
    }
    return status;
}

ridge_status ridge_match_scheme(ridge_scheme *out, const ridge_blueprint *built, ridge_error *err)
{
    static const ridge_scheme_model others[] = {RIDGE_SCHEME_LLAMA, RIDGE_SCHEME_BERT, RIDGE_SCHEME_T5};
    ridge_bytes words = {0};
    ridge_status status = words_of(&words, built->tokenizer, err);
    if (status == RIDGE_OK)
        status = RIDGE_NOT_FOUND;
    for (size_t i = 0; i < RIDGE_COUNT(others) && status == RIDGE_NOT_FOUND; i++) {
        *out = (ridge_scheme){.model = others[i]};
        status = try_flags(out, built, &words, err);
    }
    for (const ridge_scheme_pre *pre = ridge_scheme_pres; pre->names && status == RIDGE_NOT_FOUND; pre++) {
        *out = (ridge_scheme){.model = RIDGE_SCHEME_GPT2, .pre = pre};
        status = try_flags(out, built, &words, err);
    }
    free(words.data);
    return status;
}
