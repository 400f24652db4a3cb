/* Post-processors. For one text they come down to tokens before it, tokens after it, and trimmed spans. */
#include "models/tokenizer/components.h"

#include <string.h>

static ridge_status add_id(ridge_template_side *side, const ridge_vocab *vocab, const json_t *value,
                           ridge_error *err)
{
    int32_t id = ridge_json_count(value);
    if (!ridge_vocab_has(vocab, id, RIDGE_TOKEN_PRESENT))
        return ridge_fail(err, RIDGE_INVALID, "a special token's id is missing, or not in the vocabulary");
    if (side->count == RIDGE_COUNT(side->ids))
        return ridge_fail(err, RIDGE_UNSUPPORTED, "more than %zu special tokens in a row are not supported",
                          side->count);
    side->ids[side->count++] = id;
    return RIDGE_OK;
}

static ridge_status check_first_template(const ridge_tokenizer *tokenizer, ridge_error *err)
{
    if (tokenizer->before.count || tokenizer->after.count)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "a second processor that adds tokens is not supported");
    return RIDGE_OK;
}

ridge_status ridge_build_template(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_tokenizer *tokenizer = blueprint->tokenizer;
    RIDGE_TRY(check_first_template(tokenizer, err));
    const json_t *items = json_object_get(options, "single");
    size_t texts = 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        const char *name;
        if (json_unpack(item, "{s{ss}}", "Sequence", "id", &name) == 0 && strcmp(name, "A") == 0) {
            texts++;
            continue;
        }
        if (json_unpack(item, "{s{ss}}", "SpecialToken", "id", &name) != 0)
            return ridge_fail(err, RIDGE_INVALID, "single may hold only Sequence A and SpecialTokens");
        json_t *ids;
        if (json_unpack(options, "{s{s{so}}}", "special_tokens", name, "ids", &ids) != 0 ||
            !json_is_array(ids))
            return ridge_fail(err, RIDGE_INVALID, "special_tokens has no ids for %s", name);
        ridge_template_side *side = texts ? &tokenizer->after : &tokenizer->before;
        for (size_t j = 0; j < json_array_size(ids); j++)
            RIDGE_TRY(add_id(side, &tokenizer->vocab, json_array_get(ids, j), err));
    }
    if (texts != 1)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "single must hold Sequence A once, not %zu times", texts);
    return RIDGE_OK;
}

ridge_status ridge_build_bert_processing(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_tokenizer *tokenizer = blueprint->tokenizer;
    const json_t *cls = json_object_get(options, "cls"), *sep = json_object_get(options, "sep");
    RIDGE_TRY(check_first_template(tokenizer, err));
    RIDGE_TRY(add_id(&tokenizer->before, &tokenizer->vocab, json_array_get(cls, 1), err));
    return add_id(&tokenizer->after, &tokenizer->vocab, json_array_get(sep, 1), err);
}

ridge_status ridge_build_span_trimming(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_tokenizer *tokenizer = blueprint->tokenizer;
    bool trim = true, add_prefix_space = true;
    RIDGE_TRY(ridge_option_flag(&trim, options, "trim_offsets", err));
    RIDGE_TRY(ridge_option_flag(&add_prefix_space, options, "add_prefix_space", err));
    if (trim) {
        tokenizer->trim_spans = true;
        tokenizer->keep_first_space = add_prefix_space;
    }
    return RIDGE_OK;
}

ridge_status ridge_build_roberta_processing(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    RIDGE_TRY(ridge_build_span_trimming(blueprint, options, err));
    return ridge_build_bert_processing(blueprint, options, err);
}

static bool is_blank(int32_t c)
{
    return c == 0x120 /* ByteLevel's space */ || ridge_is_space(c);
}

void ridge_trim_spans(ridge_tokens *tokens, size_t first, const ridge_tokenizer *tokenizer, const char *text)
{
    for (size_t i = first; i < tokens->count; i++) {
        struct ridge_token_span *span = &tokens->spans[i];
        ridge_piece token = ridge_vocab_text(&tokenizer->vocab, tokens->ids[i]);
        if (ridge_vocab_has(&tokenizer->vocab, tokens->ids[i], RIDGE_TOKEN_LSTRIP | RIDGE_TOKEN_RSTRIP))
            token = (ridge_piece){.bytes = text + span->begin, .length = span->end - span->begin};

        size_t leading = 0, trailing = 0;
        for (size_t at = 0; at < token.length && is_blank(ridge_utf8_next(token.bytes, &at));)
            leading++;
        for (size_t at = token.length; at > 0 && is_blank(ridge_utf8_previous(token.bytes, &at));)
            trailing++;
        /* One space at the very start is taken to be the pre-tokenizer's, and so not in the text. */
        if (tokenizer->keep_first_space && leading == 1 && (i == first || span->begin == 0))
            leading = 0;
        for (; leading > 0 && span->begin < span->end; leading--)
            ridge_utf8_next(text, &span->begin);
        for (; trailing > 0 && span->begin < span->end; trailing--)
            ridge_utf8_previous(text, &span->end);
    }
}
