/* Metaspace, SentencePiece's way to make a space part of the word after it: the pre-tokenizer and the
 * decoder. */
#include "models/tokenizer/components.h"

#include <string.h>

typedef enum {
    ALWAYS,
    FIRST, /* only at the very start of the text, so not after an added token */
    NEVER,
} prepend_scheme;

typedef struct {
    int32_t mark; /* what stands for a space */
    prepend_scheme prepend;
    bool split;
} metaspace;

static ridge_status mark_spaces(ridge_run *run, size_t stage, const ridge_piece *piece, const void *state)
{
    const metaspace *how = state;
    ridge_text *out = &run->rewritten[stage];
    for (size_t at = 0; at < piece->length;) {
        ridge_origin origin;
        bool first = at == 0;
        int32_t c = ridge_piece_next(&origin, piece, &at);
        if (c == ' ' || c == how->mark) {
            c = how->mark;
            if (how->split)
                RIDGE_TRY(ridge_run_rewritten(run, stage));
        } else if (first && (how->prepend == ALWAYS || (how->prepend == FIRST && origin.begin == 0))) {
            ridge_text_append(out, how->mark, origin);
        }
        ridge_text_append(out, c, origin);
    }
    return ridge_run_rewritten(run, stage);
}

static ridge_status read_options(metaspace *out, const json_t *options, ridge_error *err)
{
    static const char *const schemes[] = {"always", "first", "never"};
    bool add_prefix_space = true; /* older files have this in place of a scheme */
    *out = (metaspace){.mark = 0x2581, .split = true};
    RIDGE_TRY(ridge_option_character(&out->mark, options, "replacement", err));
    RIDGE_TRY(ridge_option_flag(&out->split, options, "split", err));
    RIDGE_TRY(ridge_option_flag(&add_prefix_space, options, "add_prefix_space", err));
    ridge_piece scheme = {.bytes = schemes[add_prefix_space ? ALWAYS : NEVER]};
    RIDGE_TRY(ridge_option_text(&scheme, options, "prepend_scheme", err));
    for (out->prepend = ALWAYS; strcmp(scheme.bytes, schemes[out->prepend]) != 0; out->prepend++)
        if (out->prepend == NEVER)
            return ridge_fail(err, RIDGE_UNSUPPORTED, "the prepend_scheme %s is not supported", scheme.bytes);
    if (!add_prefix_space && out->prepend != NEVER)
        return ridge_fail(err, RIDGE_INVALID, "add_prefix_space and prepend_scheme disagree");
    return RIDGE_OK;
}

ridge_status ridge_build_metaspace(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    metaspace *how = ridge_tokenizer_state(blueprint->tokenizer, sizeof *how, NULL);
    if (!how)
        return ridge_out_of_memory(err);
    RIDGE_TRY(read_options(how, options, err));
    return ridge_add_pre_tokenizer(blueprint->tokenizer, (ridge_pre_tokenizer){mark_spaces, how}, err);
}

ridge_status ridge_build_metaspace_decoder(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    metaspace how;
    RIDGE_TRY(read_options(&how, options, err));
    if (how.prepend != NEVER)
        blueprint->tokenizer->opening_spaces = SIZE_MAX;
    char bytes[4];
    ridge_piece mark = {.bytes = bytes, .length = ridge_utf8_put(bytes, how.mark)};
    return ridge_add_replace_decoder(blueprint->tokenizer, mark, (ridge_piece){.bytes = " ", .length = 1},
                                     err);
}
