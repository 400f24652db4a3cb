/* BertNormalizer: clean, set ideographs apart, strip accents, lower the case. */
#include "models/tokenizer/components.h"

typedef struct {
    bool clean, space_ideographs;
} settings;

static bool is_dropped(int32_t c)
{
    if (c < 0x80)
        return c == 0x7f || (c < ' ' && c != '\t' && c != '\n' && c != '\r');
    return c == 0xfffd || ridge_in_categories(c, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

static void clean(ridge_text *out, const ridge_piece *in, const void *state)
{
    const settings *wanted = state;
    for (size_t at = 0; at < in->length;) {
        ridge_origin origin;
        int32_t c = ridge_piece_next(&origin, in, &at);
        if (wanted->clean && is_dropped(c))
            continue;
        bool apart = wanted->space_ideographs && ridge_is_ideograph(c);
        if (apart)
            ridge_text_append(out, ' ', origin);
        ridge_text_append(out, wanted->clean && ridge_is_space(c) ? ' ' : c, origin);
        if (apart)
            ridge_text_append(out, ' ', origin);
    }
}

/* Unlike StripAccents, this keeps spacing and enclosing marks. */
static void strip_nonspacing_marks(ridge_text *out, const ridge_piece *in, const void *state)
{
    (void)state;
    for (size_t at = 0; at < in->length;) {
        ridge_origin origin;
        int32_t c = ridge_piece_next(&origin, in, &at);
        if (c < 0x80 || ridge_unicode8_category(c) != UTF8PROC_CATEGORY_MN)
            ridge_text_append(out, c, origin);
    }
}

ridge_status ridge_build_bert_normalizer(ridge_blueprint *blueprint, json_t *options, ridge_error *err)
{
    ridge_tokenizer *tokenizer = blueprint->tokenizer;
    settings *wanted = ridge_tokenizer_state(tokenizer, sizeof *wanted, NULL);
    if (!wanted)
        return ridge_out_of_memory(err);
    *wanted = (settings){true, true};
    bool lowercase = true;
    RIDGE_TRY(ridge_option_flag(&wanted->clean, options, "clean_text", err));
    RIDGE_TRY(ridge_option_flag(&wanted->space_ideographs, options, "handle_chinese_chars", err));
    RIDGE_TRY(ridge_option_flag(&lowercase, options, "lowercase", err));
    bool strip_accents = lowercase;
    RIDGE_TRY(ridge_option_flag(&strip_accents, options, "strip_accents", err));

    RIDGE_TRY(ridge_add_normalizer(tokenizer, (ridge_normalizer){.run = clean, .state = wanted}, err));
    if (strip_accents) {
        RIDGE_TRY(ridge_build_nfd(blueprint, NULL, err));
        RIDGE_TRY(ridge_add_normalizer(tokenizer, (ridge_normalizer){.run = strip_nonspacing_marks}, err));
    }
    return lowercase ? ridge_build_lowercase(blueprint, NULL, err) : RIDGE_OK;
}
