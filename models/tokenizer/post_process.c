/* Post-processors. They come down to a template for one text, a template for a pair, and trimmed spans. */
#include "models/tokenizer/components.h"

#include <string.h>

static ridge_status read_id(int32_t *id, const ridge_vocab *vocab, const json_t *value, ridge_error *err)
{
    *id = ridge_json_count(value);
    if (!ridge_vocab_has(vocab, *id, RIDGE_TOKEN_PRESENT))
        return ridge_fail(err, RIDGE_INVALID, "a special token's id is missing, or not in the vocabulary");
    return RIDGE_OK;
}

static ridge_status add_item(ridge_template *out, int32_t id, int32_t type, ridge_error *err)
{
    if (out->count == RIDGE_COUNT(out->items))
        return ridge_fail(err, RIDGE_UNSUPPORTED, "more than %zu items are not supported", out->count);
    out->items[out->count++] = (struct ridge_template_item){id, type};
    return RIDGE_OK;
}

static ridge_status check_first_template(const ridge_tokenizer *tokenizer, ridge_error *err)
{
    if (tokenizer->single.count > 1)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "a second processor that adds tokens is not supported");
    return RIDGE_OK;
}

static ridge_status read_item(ridge_template *out, const ridge_vocab *vocab, const json_t *item,
                              const json_t *special_tokens, ridge_error *err)
{
    const json_t *sequence = json_object_get(item, "Sequence");
    const json_t *fields = sequence ? sequence : json_object_get(item, "SpecialToken");
    const char *name = json_string_value(json_object_get(fields, "id"));
    if (!name || (sequence && strcmp(name, "A") != 0 && strcmp(name, "B") != 0))
        return ridge_fail(err, RIDGE_INVALID, "an item must be Sequence A, Sequence B or a SpecialToken");
    int32_t type = 0;
    RIDGE_TRY(ridge_option_count(&type, fields, "type_id", err));
    if (sequence)
        return add_item(out, *name == 'A' ? RIDGE_TEXT_A : RIDGE_TEXT_B, type, err);

    const json_t *ids = json_object_get(json_object_get(special_tokens, name), "ids");
    if (!json_is_array(ids))
        return ridge_fail(err, RIDGE_INVALID, "special_tokens has no ids for %s", name);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        int32_t id;
        RIDGE_TRY(read_id(&id, vocab, json_array_get(ids, i), err));
        RIDGE_TRY(add_item(out, id, type, err));
    }
    return RIDGE_OK;
}

static ridge_status read_template(ridge_template *out, const ridge_vocab *vocab, const json_t *options,
                                  const char *name, ridge_error *err)
{
    const json_t *items = json_object_get(options, name),
                 *special = json_object_get(options, "special_tokens");
    out->count = 0;
    for (size_t i = 0; i < json_array_size(items); i++)
        RIDGE_TRY(ridge_in_context(read_item(out, vocab, json_array_get(items, i), special, err), name, err));
    return RIDGE_OK;
}

static size_t uses(const ridge_template *template, int32_t id)
{
    size_t count = 0;
    for (size_t i = 0; i < template->count; i++)
        count += template->items[i].id == id;
    return count;
}

ridge_status ridge_build_template(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_tokenizer *tokenizer = blueprint->tokenizer;
    RIDGE_TRY(check_first_template(tokenizer, err));
    RIDGE_TRY(read_template(&tokenizer->single, &tokenizer->vocab, options, "single", err));
    RIDGE_TRY(read_template(&tokenizer->pair, &tokenizer->vocab, options, "pair", err));
    if (uses(&tokenizer->single, RIDGE_TEXT_A) != 1 || uses(&tokenizer->single, RIDGE_TEXT_B) != 0)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "single must hold Sequence A once, and no other");
    /* Most users of the file never need a pair, so this is refused only when one is asked for. */
    if (uses(&tokenizer->pair, RIDGE_TEXT_A) != 1 || uses(&tokenizer->pair, RIDGE_TEXT_B) != 1)
        tokenizer->pair.count = 0;
    return RIDGE_OK;
}

static ridge_status build_ends(ridge_tokenizer *tokenizer, const json_t *options, bool roberta,
                               ridge_error *err)
{
    int32_t cls, sep, a = RIDGE_TEXT_A, b = RIDGE_TEXT_B;
    RIDGE_TRY(check_first_template(tokenizer, err));
    RIDGE_TRY(read_id(&cls, &tokenizer->vocab, json_array_get(json_object_get(options, "cls"), 1), err));
    RIDGE_TRY(read_id(&sep, &tokenizer->vocab, json_array_get(json_object_get(options, "sep"), 1), err));
    tokenizer->single = (ridge_template){{{cls, 0}, {a, 0}, {sep, 0}}, 3};
    tokenizer->pair = roberta ? (ridge_template){{{cls, 0}, {a, 0}, {sep, 0}, {sep, 0}, {b, 0}, {sep, 0}}, 6}
                              : (ridge_template){{{cls, 0}, {a, 0}, {sep, 0}, {b, 1}, {sep, 1}}, 5};
    return RIDGE_OK;
}

ridge_status ridge_build_bert_processing(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    return build_ends(blueprint->tokenizer, options, false, err);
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
    return build_ends(blueprint->tokenizer, options, true, err);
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
