/* The components that tokenizer.json may name. A new one is a file, and a line here. */
#include "models/tokenizer/components.h"

#include <string.h>

typedef struct {
    const char *type;
    ridge_builder *build; /* NULL for a Sequence, whose one option lists its parts */
    const char *options;
} component;

#define BYTE_LEVEL_OPTIONS "add_prefix_space trim_offsets use_regex"
#define METASPACE_OPTIONS "replacement str_rep add_prefix_space prepend_scheme split"

static const component normalizers[] = {
    {"BertNormalizer", ridge_build_bert_normalizer,
     "clean_text handle_chinese_chars strip_accents lowercase"},
    {"Lowercase", ridge_build_lowercase, ""},
    {"NFC", ridge_build_nfc, ""},
    {"NFD", ridge_build_nfd, ""},
    {"NFKC", ridge_build_nfkc, ""},
    {"NFKD", ridge_build_nfkd, ""},
    {"Nmt", ridge_build_nmt, ""},
    {"Precompiled", ridge_build_precompiled, "precompiled_charsmap"},
    {"Prepend", ridge_build_prepend, "prepend"},
    {"Replace", ridge_build_replace, "pattern content"},
    {"Strip", ridge_build_strip, "strip_left strip_right"},
    {"StripAccents", ridge_build_strip_accents, ""},
    {"Sequence", NULL, "normalizers"},
    {0},
};

static const component pre_tokenizers[] = {
    {"BertPreTokenizer", ridge_build_bert_pre_tokenizer, ""},
    {"ByteLevel", ridge_build_byte_level, BYTE_LEVEL_OPTIONS},
    {"Digits", ridge_build_digits, "individual_digits"},
    {"Metaspace", ridge_build_metaspace, METASPACE_OPTIONS},
    {"Punctuation", ridge_build_punctuation, "behavior"},
    {"Split", ridge_build_split, "pattern behavior invert"},
    {"Whitespace", ridge_build_whitespace, ""},
    {"WhitespaceSplit", ridge_build_whitespace_split, ""},
    {"Sequence", NULL, "pretokenizers"},
    {0},
};

static const component models[] = {
    {"BPE", ridge_build_bpe,
     "vocab merges dropout unk_token fuse_unk byte_fallback ignore_merges continuing_subword_prefix "
     "end_of_word_suffix"},
    {"Unigram", ridge_build_unigram, "vocab unk_id byte_fallback"},
    {"WordPiece", ridge_build_wordpiece,
     "vocab unk_token continuing_subword_prefix max_input_chars_per_word"},
    {0},
};

static const component post_processors[] = {
    {"BertProcessing", ridge_build_bert_processing, "cls sep"},
    {"ByteLevel", ridge_build_span_trimming, BYTE_LEVEL_OPTIONS},
    {"RobertaProcessing", ridge_build_roberta_processing, "cls sep trim_offsets add_prefix_space"},
    {"TemplateProcessing", ridge_build_template, "single pair special_tokens"},
    {"Sequence", NULL, "processors"},
    {0},
};

static const component decoders[] = {
    {"ByteFallback", ridge_build_byte_fallback_decoder, ""},
    {"ByteLevel", ridge_build_byte_level_decoder, BYTE_LEVEL_OPTIONS},
    {"Fuse", ridge_build_fuse_decoder, ""},
    {"Metaspace", ridge_build_metaspace_decoder, METASPACE_OPTIONS},
    {"Replace", ridge_build_replace_decoder, "pattern content"},
    {"Strip", ridge_build_strip_decoder, "content start stop"},
    {"WordPiece", ridge_build_wordpiece_decoder, "prefix cleanup"},
    {"Sequence", NULL, "decoders"},
    {0},
};

static ridge_status find_component(const component **out, const component *choices, const json_t *options,
                                   ridge_error *err)
{
    const char *type = json_string_value(json_object_get(options, "type"));
    if (!type)
        return ridge_fail(err, RIDGE_INVALID, "expected an object with a type");
    char list[256] = "";
    for (*out = choices; (*out)->type; ++*out) {
        if (strcmp((*out)->type, type) == 0)
            return RIDGE_OK;
        ridge_list_append(list, sizeof list, (*out)->type);
    }
    return ridge_fail(err, RIDGE_UNSUPPORTED, "%s is not supported (only %s)", type, list);
}

/* NOLINTNEXTLINE(misc-no-recursion): sequences nest, as deep as the reader allows. */
static ridge_status build_component(ridge_blueprint *blueprint, const component *choices, json_t *options,
                                    ridge_error *err)
{
    const component *found;
    RIDGE_TRY(find_component(&found, choices, options, err));
    RIDGE_TRY(ridge_in_context(ridge_options_check(options, found->options, err), found->type, err));
    if (found->build)
        return ridge_in_context(found->build(blueprint, options, err), found->type, err);

    const json_t *parts = json_object_get(options, found->options);
    if (!json_is_array(parts))
        return ridge_fail(err, RIDGE_INVALID, "Sequence: %s must be a list", found->options);
    for (size_t i = 0; i < json_array_size(parts); i++)
        RIDGE_TRY(build_component(blueprint, choices, json_array_get(parts, i), err));
    return RIDGE_OK;
}

static ridge_status build_section(ridge_blueprint *blueprint, const char *name, const component *choices,
                                  ridge_error *err)
{
    if (!ridge_option_given(blueprint->description, name))
        return RIDGE_OK;
    json_t *options = json_object_get(blueprint->description, name);
    return ridge_in_context(build_component(blueprint, choices, options, err), name, err);
}

/* Older files leave the model's type to be told from its options. */
static ridge_status name_model(json_t *model, ridge_error *err)
{
    if (!json_is_object(model))
        return ridge_fail(err, RIDGE_INVALID, "there is no model");
    if (json_object_get(model, "type"))
        return RIDGE_OK;
    const char *type = json_object_get(model, "merges")                     ? "BPE"
                       : json_object_get(model, "max_input_chars_per_word") ? "WordPiece"
                       : json_is_array(json_object_get(model, "vocab"))     ? "Unigram"
                                                                            : "WordLevel";
    return json_object_set_new(model, "type", json_string(type)) ? ridge_out_of_memory(err) : RIDGE_OK;
}

ridge_status ridge_build_word_stages(ridge_blueprint *blueprint, ridge_error *err)
{
    RIDGE_TRY(build_section(blueprint, "normalizer", normalizers, err));
    return build_section(blueprint, "pre_tokenizer", pre_tokenizers, err);
}

ridge_status ridge_build_pipeline(ridge_blueprint *blueprint, ridge_error *err)
{
    json_t *description = blueprint->description;
    RIDGE_TRY(name_model(json_object_get(description, "model"), err));
    RIDGE_TRY(ridge_options_check(
        description,
        "version truncation padding added_tokens normalizer pre_tokenizer model post_processor decoder",
        err));
    ridge_piece version = {.bytes = "1.0"};
    RIDGE_TRY(ridge_option_text(&version, description, "version", err));
    if (strcmp(version.bytes, "1.0") != 0)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "version %s is not supported (only 1.0)", version.bytes);

    RIDGE_TRY(build_section(blueprint, "model", models, err));
    if (blueprint->tokenizer->vocab.count == 0)
        return ridge_fail(err, RIDGE_INVALID, "the model's vocab has no tokens");
    RIDGE_TRY(ridge_build_word_stages(blueprint, err));
    json_t *added = json_object_get(description, "added_tokens");
    RIDGE_TRY(ridge_in_context(ridge_build_added_tokens(blueprint, added, err), "added_tokens", err));
    RIDGE_TRY(build_section(blueprint, "post_processor", post_processors, err));
    RIDGE_TRY(build_section(blueprint, "decoder", decoders, err));
    return ridge_decode_vocab(blueprint->tokenizer, err);
}
