/* Byte fallback: a character that has no token is spelled in tokens for its bytes, <0x00> to <0xFF>. */
#include "models/tokenizer/components.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int ridge_fallback_byte(const ridge_piece *token)
{
    const char *text = token->bytes;
    if (token->length != 6 || memcmp(text, "<0x", 3) != 0 || !isxdigit((unsigned char)text[3]) ||
        !isxdigit((unsigned char)text[4]) || text[5] != '>')
        return -1;
    return (int)strtol(text + 3, NULL, 16);
}

ridge_status ridge_find_byte_tokens(int32_t ids[256], const ridge_vocab *vocab, const json_t *options,
                                    ridge_error *err)
{
    bool wanted = false;
    RIDGE_TRY(ridge_option_flag(&wanted, options, "byte_fallback", err));
    for (unsigned byte = 0; byte < 256; byte++) {
        char name[8];
        snprintf(name, sizeof name, "<0x%02X>", byte);
        ids[byte] = wanted ? ridge_vocab_find(vocab, name, strlen(name)) : -1;
    }
    return RIDGE_OK;
}

bool ridge_bytes_have_tokens(const int32_t ids[256], const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (ids[(unsigned char)bytes[i]] < 0)
            return false;
    return true;
}

static ridge_status decode(ridge_bytes *out, const ridge_piece *token, unsigned flags, const void *state,
                           ridge_error *err)
{
    (void)flags, (void)state;
    int byte = ridge_fallback_byte(token);
    return byte < 0 ? ridge_bytes_append(out, token->bytes, token->length, err)
                    : ridge_bytes_append(out, &(char){(char)byte}, 1, err);
}

ridge_status ridge_build_byte_fallback_decoder(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    (void)options;
    return ridge_add_token_decoder(blueprint->tokenizer, (ridge_token_decoder){.run = decode}, err);
}
