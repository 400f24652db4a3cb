#include "models/tokenizer/gguf_scheme.h"

const char *const ridge_scheme_models[] = {"llama", "gpt2", "bert", "t5"};

const char *const ridge_scheme_role_keys[] = {
    RIDGE_GGML_KEY("bos_token_id"),     RIDGE_GGML_KEY("eos_token_id"),
    RIDGE_GGML_KEY("unknown_token_id"), RIDGE_GGML_KEY("seperator_token_id"),
    RIDGE_GGML_KEY("padding_token_id"), RIDGE_GGML_KEY("mask_token_id"),
};

/* The patterns cut as the models' own tokenizer.json does. */
#define GPT2 RIDGE_BYTE_LEVEL_PATTERN
#define SUFFIX "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define WORDS(digits) SUFFIX "|" LEAD "\\p{L}+|" digits "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|" SPACES
#define CASED_WORDS(suffix, digits)                                                                          \
    LEAD UPPER "*" LOWER "+" suffix "|" LEAD UPPER "+" LOWER "*" suffix "|" digits                           \
               "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|" SPACES

const ridge_scheme_pre ridge_scheme_pres[] = {
    {"gpt-2 phi-2 mpt olmo jais roberta-bpe modern-bert exaone4 trillion", .patterns = {GPT2}},
    {"smollm starcoder refact command-r codeshell exaone minerva-7b", .patterns = {"\\p{N}", GPT2}},
    {"llama-bpe llama3 llama-v3 falcon3 falcon-h1 lfm2", .patterns = {WORDS("\\p{N}{1,3}")},
     .ignore_merges = true, .add_bos = true},
    {"smaug-bpe dbrx chatglm-bpe", .patterns = {WORDS("\\p{N}{1,3}")}},
    {"glm4", .patterns = {WORDS("\\p{N}{1,3}")}, .ignore_merges = true},
    {"qwen2 deepseek-r1-qwen stablelm2 megrez hunyuan", .patterns = {WORDS("\\p{N}")}},
    {"qwen35",
     .patterns = {SUFFIX "|" LEAD "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" SPACES}},
    {"falcon", .patterns = {"[\\p{P}$+<=>^~|`]+", GPT2, "[0-9]+", "[0-9]{3}"}},
    {"tekken pixtral", .patterns = {CASED_WORDS("", "\\p{N}")}, .ignore_merges = true, .add_bos = true},
    {"gpt-4o llama4", .patterns = {CASED_WORDS(SUFFIX "?", "\\p{N}{1,3}")}},
    {"deepseek-coder",
     .patterns = {"[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", "[\\u0800-\\u9fa5\\uac00-\\ud7ff]+", "\\p{N}"}},
    {.names = "mmbert"},
    /* What llama.cpp does with a file that is older than the key. */
    {"default", .patterns = {"[\\p{P}$+<=>^~|]+", GPT2, "\\p{N}+", "[0-9]{3}"}},
    {0},
};

typedef struct {
    json_t *normalizers, *pre_tokenizers, *decoders;
    bool failed;
} sections;

static void add(sections *all, json_t *list, json_t *component)
{
    all->failed |= json_array_append_new(list, component) != 0;
}

static json_t *plain(const char *type)
{
    return json_pack("{ss}", "type", type);
}

static json_t *split(const char *pattern, const char *behavior)
{
    return json_pack("{ss s{ss} ss}", "type", "Split", "pattern", "Regex", pattern, "behavior", behavior);
}

static json_t *replace(const char *pattern, const char *content)
{
    return json_pack("{ss s{ss} ss}", "type", "Replace", "pattern", "String", pattern, "content", content);
}

static void add_byte_level(sections *all, const ridge_scheme_pre *pre)
{
    for (size_t i = 0; i < RIDGE_COUNT(pre->patterns) && pre->patterns[i]; i++)
        add(all, all->pre_tokenizers, split(pre->patterns[i], "Isolated"));
    add(all, all->pre_tokenizers,
        json_pack("{ss sb sb}", "type", "ByteLevel", "add_prefix_space", 0, "use_regex", 0));
    add(all, all->decoders, plain("ByteLevel"));
}

static void add_sentencepiece(sections *all, const ridge_scheme *scheme)
{
    bool by_word = scheme->model == RIDGE_SCHEME_GPT2 || scheme->merge_spaces;
    if (scheme->model == RIDGE_SCHEME_T5)
        add(all, all->normalizers, plain("Precompiled"));
    if (scheme->merge_spaces)
        add(all, all->pre_tokenizers, split(" ", "Removed"));
    if (!by_word && scheme->space_prefix)
        add(all, all->normalizers, json_pack("{ss ss}", "type", "Prepend", "prepend", RIDGE_SPACE_MARK));
    add(all, all->pre_tokenizers,
        json_pack("{ss ss sb}", "type", "Metaspace", "prepend_scheme", by_word ? "always" : "never", "split",
                  by_word));

    add(all, all->decoders, replace(RIDGE_SPACE_MARK, " "));
    add(all, all->decoders, plain("ByteFallback"));
    add(all, all->decoders, plain("Fuse"));
    add(all, all->decoders, json_pack("{ss si}", "type", "Strip", "start", by_word || scheme->space_prefix));
}

static void add_bert(sections *all, const ridge_scheme *scheme)
{
    add(all, all->normalizers,
        json_pack("{ss sb sb}", "type", "BertNormalizer", "lowercase", scheme->lowercase, "strip_accents",
                  scheme->strip_accents));
    add(all, all->pre_tokenizers, plain("BertPreTokenizer"));
    add(all, all->decoders, plain("WordPiece"));
}

static json_t *describe_model(const ridge_scheme *scheme)
{
    if (scheme->model == RIDGE_SCHEME_BERT || scheme->model == RIDGE_SCHEME_T5)
        return plain(scheme->model == RIDGE_SCHEME_BERT ? "WordPiece" : "Unigram");
    return json_pack("{ss s[] sb sb sb}", "type", "BPE", "merges", "fuse_unk", 1, "byte_fallback",
                     !ridge_scheme_is_byte_level(scheme), "ignore_merges",
                     scheme->pre && scheme->pre->ignore_merges);
}

ridge_status ridge_describe_scheme(ridge_blueprint *out, const ridge_scheme *scheme, ridge_error *err)
{
    sections all = {json_array(), json_array(), json_array(), false};
    if (scheme->nfc)
        add(&all, all.normalizers, plain("NFC"));
    if (scheme->model == RIDGE_SCHEME_BERT)
        add_bert(&all, scheme);
    else if (ridge_scheme_is_byte_level(scheme))
        add_byte_level(&all, scheme->pre);
    else
        add_sentencepiece(&all, scheme);
    /* clang-format off */
    out->description = json_pack("{s{ss so} s{ss so} s{ss so} so}",
        "normalizer", "type", "Sequence", "normalizers", all.normalizers,
        "pre_tokenizer", "type", "Sequence", "pretokenizers", all.pre_tokenizers,
        "decoder", "type", "Sequence", "decoders", all.decoders,
        "model", describe_model(scheme));
    /* clang-format on */
    return out->description && !all.failed ? RIDGE_OK : ridge_out_of_memory(err);
}
