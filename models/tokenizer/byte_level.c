/* ByteLevel, GPT-2's way to spell any byte as a printable character: the pre-tokenizer and the decoder.
 *
 *   bytes 00-20 > U+0100-U+0120    7F-A0 > U+0121-U+0142    AD > U+0143    the others stand for themselves */
#include "models/tokenizer/components.h"

static int32_t letter_of(unsigned char byte)
{
    if (byte <= 0x20)
        return 0x100 + byte;
    if (ridge_between(byte, 0x7f, 0xa0))
        return 0x121 + (byte - 0x7f);
    return byte == 0xad ? 0x143 : byte;
}

/* -1 for a character that spells no byte. */
static int byte_of(int32_t letter)
{
    if (letter < 0x100)
        return letter_of((unsigned char)letter) == letter ? letter : -1;
    if (letter <= 0x120)
        return letter - 0x100;
    if (letter <= 0x142)
        return 0x7f + (letter - 0x121);
    return letter == 0x143 ? 0xad : -1;
}

static ridge_status prefix_space(ridge_run *run, size_t stage, const ridge_piece *piece, const void *state)
{
    (void)state;
    if (piece->bytes[0] == ' ')
        return ridge_run_from(run, stage + 1, piece);
    ridge_text *out = &run->rewritten[stage];
    for (size_t at = 0; at < piece->length;) {
        ridge_origin origin;
        int32_t c = ridge_piece_next(&origin, piece, &at);
        if (out->length == 0)
            ridge_text_append(out, ' ', origin);
        ridge_text_append(out, c, origin);
    }
    return ridge_run_rewritten(run, stage);
}

static ridge_status spell_bytes(ridge_run *run, size_t stage, const ridge_piece *piece, const void *state)
{
    (void)state;
    for (size_t at = 0, end = 0; at < piece->length;) {
        ridge_origin origin;
        ridge_piece_next(&origin, piece, &end);
        while (at < end)
            ridge_text_append(&run->rewritten[stage], letter_of((unsigned char)piece->bytes[at++]), origin);
    }
    return ridge_run_rewritten(run, stage);
}

ridge_status ridge_build_byte_level(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_tokenizer *tokenizer = blueprint->tokenizer;
    bool add_prefix_space = true, use_regex = true;
    RIDGE_TRY(ridge_option_flag(&add_prefix_space, options, "add_prefix_space", err));
    RIDGE_TRY(ridge_option_flag(&use_regex, options, "use_regex", err));
    if (add_prefix_space)
        RIDGE_TRY(ridge_add_pre_tokenizer(tokenizer, (ridge_pre_tokenizer){.run = prefix_space}, err));
    if (use_regex)
        RIDGE_TRY(ridge_add_pattern_split(tokenizer, RIDGE_BYTE_LEVEL_PATTERN, err));
    return ridge_add_pre_tokenizer(tokenizer, (ridge_pre_tokenizer){.run = spell_bytes}, err);
}

static bool spells_bytes(const ridge_piece *token)
{
    if (ridge_utf8_check(token->bytes, token->length) < token->length) /* an earlier decoder's doing */
        return false;
    for (size_t at = 0; at < token->length;)
        if (byte_of(ridge_utf8_next(token->bytes, &at)) < 0)
            return false;
    return true;
}

/* A token that only the list of added tokens has was matched as plain text, so it decodes to that text. */
static ridge_status decode(ridge_bytes *out, const ridge_piece *token, unsigned flags, const void *state,
                           ridge_error *err)
{
    (void)state;
    if (!(flags & RIDGE_TOKEN_IN_MODEL) || !spells_bytes(token))
        return ridge_bytes_append(out, token->bytes, token->length, err);
    for (size_t at = 0; at < token->length;) {
        char byte = (char)byte_of(ridge_utf8_next(token->bytes, &at));
        RIDGE_TRY(ridge_bytes_append(out, &byte, 1, err));
    }
    return RIDGE_OK;
}

ridge_status ridge_build_byte_level_decoder(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    (void)options;
    blueprint->fused = true;
    return ridge_add_token_decoder(blueprint->tokenizer, (ridge_token_decoder){.run = decode}, err);
}
