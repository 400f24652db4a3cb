/* The pipelines that GGUF's keys can name. Reading looks one up; writing searches for one that fits. */
#ifndef RIDGE_TOKENIZER_GGUF_SCHEME_H
#define RIDGE_TOKENIZER_GGUF_SCHEME_H

#include "models/tokenizer/components.h"

#define RIDGE_GGML_KEY(name) "tokenizer.ggml." name
#define RIDGE_GGUF_JSON_KEY "tokenizer.huggingface.json"
#define RIDGE_GGUF_TEMPLATE_KEY "tokenizer.chat_template"

#define RIDGE_SPACE_MARK "\xe2\x96\x81" /* U+2581 */

/* The values of tokenizer.ggml.token_type. */
enum {
    RIDGE_GGUF_NORMAL = 1,
    RIDGE_GGUF_UNKNOWN,
    RIDGE_GGUF_CONTROL,
    RIDGE_GGUF_USER_DEFINED,
    RIDGE_GGUF_UNUSED,
    RIDGE_GGUF_BYTE,
};

typedef enum {
    RIDGE_SCHEME_LLAMA, /* SentencePiece's BPE, with scores */
    RIDGE_SCHEME_GPT2,  /* BPE with merges */
    RIDGE_SCHEME_BERT,  /* WordPiece, with a mark before a word in place of ## inside one */
    RIDGE_SCHEME_T5,    /* Unigram */
    RIDGE_SCHEME_COUNT,
} ridge_scheme_model;

/* How a gpt2 model cuts text into words. */
typedef struct {
    const char *names;       /* values of tokenizer.ggml.pre, separated by spaces; the first is written */
    const char *patterns[5]; /* each cuts what the last one left; with none, Metaspace replaces ByteLevel */
    bool ignore_merges, add_bos;
} ridge_scheme_pre;

typedef struct {
    ridge_scheme_model model;
    const ridge_scheme_pre *pre;   /* gpt2 only */
    bool space_prefix;             /* llama and t5 */
    bool merge_spaces;             /* t5 */
    bool lowercase, strip_accents; /* bert */
    bool nfc;
} ridge_scheme;

extern const char *const ridge_scheme_models[RIDGE_SCHEME_COUNT];
extern const char *const ridge_scheme_role_keys[RIDGE_ROLE_COUNT];
extern const ridge_scheme_pre ridge_scheme_pres[]; /* the last has no names */

static inline bool ridge_scheme_is_byte_level(const ridge_scheme *scheme)
{
    return scheme->pre && scheme->pre->patterns[0];
}

/* Describes all but the added tokens, the unknown token and the templates. Precompiled is left to find its
 * table in the blueprint. */
ridge_status ridge_describe_scheme(ridge_blueprint *out, const ridge_scheme *scheme, ridge_error *err);

/* The scheme that makes the same words as a built pipeline, with the same kind of model. RIDGE_NOT_FOUND,
 * with no message, if there is none. */
ridge_status ridge_match_scheme(ridge_scheme *out, const ridge_blueprint *built, ridge_error *err);

#endif
