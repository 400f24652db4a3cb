/* WordPiece: take the longest token that starts the word, then the longest "##" token that goes on from
 * there. A word that cannot be spelled so is one unknown token. The model and the decoder. */
#include "models/tokenizer/components.h"

#include <string.h>

typedef struct {
    int32_t unknown, max_characters;
    bool cleanup;
    ridge_piece prefix;
    char prefix_bytes[];
} wordpiece;

static size_t count_characters(const ridge_piece *word)
{
    size_t count = 0;
    for (size_t at = 0; at < word->length; at++)
        count += !ridge_utf8_continues(word->bytes[at]);
    return count;
}

/* The id of the longest token at begin, or -1. */
static int32_t longest_at(size_t *end, const wordpiece *model, const ridge_vocab *vocab,
                          const ridge_piece *word, size_t begin)
{
    ridge_piece prefix = ridge_piece_slice(&model->prefix, 0, begin ? model->prefix.length : 0);
    for (*end = ridge_min(word->length, begin + vocab->longest); *end > begin; --*end) {
        if (*end < word->length && ridge_utf8_continues(word->bytes[*end]))
            continue;
        int32_t id = ridge_vocab_find_joined(vocab, &prefix, word->bytes + begin, *end - begin);
        if (ridge_vocab_has(vocab, id, RIDGE_TOKEN_IN_MODEL))
            return id;
    }
    return -1;
}

static ridge_status encode_word(ridge_run *run, const ridge_piece *word, const void *state)
{
    const wordpiece *model = state;
    size_t first = run->out->count, begin = 0, most = (size_t)model->max_characters;
    if (word->length <= most || count_characters(word) <= most) {
        for (size_t end; begin < word->length; begin = end) {
            int32_t id = longest_at(&end, model, &run->tokenizer->vocab, word, begin);
            if (id < 0)
                break;
            RIDGE_TRY(ridge_run_emit(run, id, ridge_piece_origin(word, begin, end)));
        }
    }
    if (begin == word->length)
        return RIDGE_OK;
    run->out->count = first;
    return ridge_run_emit(run, model->unknown, ridge_piece_origin(word, 0, word->length));
}

static bool starts_with(const ridge_piece *token, const char *bytes, size_t length)
{
    return token->length >= length && memcmp(token->bytes, bytes, length) == 0;
}

static ridge_status new_wordpiece(wordpiece **out, ridge_tokenizer *tokenizer, const json_t *options,
                                  const char *prefix_option, ridge_error *err)
{
    ridge_piece prefix = {.bytes = "##", .length = 2};
    RIDGE_TRY(ridge_option_text(&prefix, options, prefix_option, err));
    wordpiece *made = ridge_tokenizer_state(tokenizer, sizeof *made + prefix.length, NULL);
    if (!made)
        return ridge_out_of_memory(err);
    memcpy(made->prefix_bytes, prefix.bytes, prefix.length);
    made->prefix = (ridge_piece){.bytes = made->prefix_bytes, .length = prefix.length};
    made->max_characters = 100;
    made->cleanup = true;
    *out = made;
    return RIDGE_OK;
}

ridge_status ridge_build_wordpiece(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_vocab *vocab = &blueprint->tokenizer->vocab;
    wordpiece *model;
    ridge_piece unknown = {.bytes = "[UNK]", .length = 5};
    RIDGE_TRY(new_wordpiece(&model, blueprint->tokenizer, options, "continuing_subword_prefix", err));
    RIDGE_TRY(ridge_option_count(&model->max_characters, options, "max_input_chars_per_word", err));
    RIDGE_TRY(ridge_option_text(&unknown, options, "unk_token", err));
    model->unknown = ridge_vocab_find(vocab, unknown.bytes, unknown.length);
    if (model->unknown < 0)
        return ridge_fail(err, RIDGE_INVALID, "the unk_token %s is not in the vocab", unknown.bytes);

    for (int32_t id = 0; (size_t)id < vocab->size && model->prefix.length; id++) {
        ridge_piece token = ridge_vocab_text(vocab, id);
        if (token.length > model->prefix.length &&
            starts_with(&token, model->prefix.bytes, model->prefix.length))
            vocab->entries[id].flags |= RIDGE_TOKEN_CONTINUES;
    }
    blueprint->tokenizer->marks_continuations = model->prefix.length > 0;
    blueprint->tokenizer->model = (ridge_token_model){encode_word, model};
    return RIDGE_OK;
}

/* Whether English writes the token with no space before it. */
static bool clings(const ridge_piece *token)
{
    static const char *const starts[] = {".", "?", "!", ",", "n't", "'m", "'s", "'ve", "'re"};
    for (size_t i = 0; i < RIDGE_COUNT(starts); i++)
        if (starts_with(token, starts[i], strlen(starts[i])))
            return true;
    return false;
}

static ridge_status decode(ridge_bytes *out, const ridge_piece *token, unsigned flags, const void *state,
                           ridge_error *err)
{
    (void)flags;
    const wordpiece *decoder = state;
    size_t skip = decoder->prefix.length;
    if (starts_with(token, decoder->prefix.bytes, skip))
        return ridge_bytes_append(out, token->bytes + skip, token->length - skip, err);
    if (!decoder->cleanup || !clings(token))
        RIDGE_TRY(ridge_bytes_append(out, " ", 1, err));
    return ridge_bytes_append(out, token->bytes, token->length, err);
}

ridge_status ridge_build_wordpiece_decoder(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    wordpiece *decoder;
    RIDGE_TRY(new_wordpiece(&decoder, blueprint->tokenizer, options, "prefix", err));
    RIDGE_TRY(ridge_option_flag(&decoder->cleanup, options, "cleanup", err));
    blueprint->tokenizer->opening_spaces = 1;
    return ridge_add_token_decoder(blueprint->tokenizer, (ridge_token_decoder){decode, decoder}, err);
}
