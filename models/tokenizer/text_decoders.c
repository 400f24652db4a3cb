/* The decoders that edit text: Replace, Strip and Fuse. Decoding is by token, so that it can stream. Fuse
 * joins the tokens, which only changes what a later Strip means: the ends of the text, not of each token. */
#include "models/tokenizer/components.h"

#include <string.h>

typedef struct {
    ridge_piece pattern, content;
} replacement;

static ridge_status replace(ridge_bytes *out, const ridge_piece *token, unsigned flags, const void *state,
                            ridge_error *err)
{
    (void)flags;
    const replacement *how = state;
    const char *at = token->bytes, *end = at + token->length;
    for (const char *found;
         (found = memmem(at, (size_t)(end - at), how->pattern.bytes, how->pattern.length));) {
        RIDGE_TRY(ridge_bytes_append(out, at, (size_t)(found - at), err));
        RIDGE_TRY(ridge_bytes_append(out, how->content.bytes, how->content.length, err));
        at = found + how->pattern.length;
        if (out->length > RIDGE_MAX_TOKEN_BYTES)
            return ridge_fail(err, RIDGE_INVALID, "decoder: Replace makes a token longer than %d bytes",
                              RIDGE_MAX_TOKEN_BYTES);
    }
    return ridge_bytes_append(out, at, (size_t)(end - at), err);
}

ridge_status ridge_add_replace_decoder(ridge_tokenizer *tokenizer, ridge_piece pattern, ridge_piece content,
                                       ridge_error *err)
{
    replacement *how = ridge_tokenizer_state(tokenizer, sizeof *how, NULL);
    if (!how)
        return ridge_out_of_memory(err);
    *how = (replacement){pattern, content};
    RIDGE_TRY(ridge_tokenizer_keep(tokenizer, &how->pattern, err));
    RIDGE_TRY(ridge_tokenizer_keep(tokenizer, &how->content, err));
    return ridge_add_token_decoder(tokenizer, (ridge_token_decoder){replace, how}, err);
}

ridge_status ridge_build_replace_decoder(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_piece pattern, content;
    bool literal;
    RIDGE_TRY(ridge_option_pattern(&pattern, &literal, options, err));
    RIDGE_TRY(ridge_option_required_text(&content, options, "content", err));
    if (!literal || pattern.length == 0)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "a Regex or an empty pattern is not supported");
    return ridge_add_replace_decoder(blueprint->tokenizer, pattern, content, err);
}

typedef struct {
    char bytes[4]; /* one character */
    size_t length;
    int32_t start, stop; /* the most to take off each end */
} stripping;

static bool is_at(const stripping *how, const ridge_piece *token, size_t at)
{
    return memcmp(token->bytes + at, how->bytes, how->length) == 0;
}

static ridge_status strip(ridge_bytes *out, const ridge_piece *token, unsigned flags, const void *state,
                          ridge_error *err)
{
    (void)flags;
    const stripping *how = state;
    size_t begin = 0, end = token->length, step = how->length;
    for (int32_t i = 0; i < how->start && end - begin >= step && is_at(how, token, begin); i++)
        begin += step;
    for (int32_t i = 0; i < how->stop && end - begin >= step && is_at(how, token, end - step); i++)
        end -= step;
    return ridge_bytes_append(out, token->bytes + begin, end - begin, err);
}

static ridge_status add_strip(ridge_tokenizer *tokenizer, int32_t c, int32_t start, int32_t stop,
                              ridge_error *err)
{
    stripping *how = ridge_tokenizer_state(tokenizer, sizeof *how, NULL);
    if (!how)
        return ridge_out_of_memory(err);
    how->length = ridge_utf8_put(how->bytes, c);
    how->start = start;
    how->stop = stop;
    return ridge_add_token_decoder(tokenizer, (ridge_token_decoder){strip, how}, err);
}

ridge_status ridge_build_strip_decoder(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    int32_t c = ' ', start = 0, stop = 0;
    RIDGE_TRY(ridge_option_character(&c, options, "content", err));
    RIDGE_TRY(ridge_option_count(&start, options, "start", err));
    RIDGE_TRY(ridge_option_count(&stop, options, "stop", err));
    if (!blueprint->fused)
        return add_strip(blueprint->tokenizer, c, start, stop, err);
    if (c != ' ' || stop > 0)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "after Fuse, only spaces at the start can be stripped");
    blueprint->tokenizer->opening_spaces = ridge_max(blueprint->tokenizer->opening_spaces, (size_t)start);
    return RIDGE_OK;
}

ridge_status ridge_build_fuse_decoder(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    (void)options;
    blueprint->fused = true;
    /* A stage that changes nothing: with none at all, spaces would separate the tokens. */
    return add_strip(blueprint->tokenizer, ' ', 0, 0, err);
}
