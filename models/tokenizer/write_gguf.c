/* A tokenizer into a GGUF file, twice: as llama.cpp's keys where they can express it, and as tokenizer.json.
 */
#include "models/io/file.h"
#include "models/tokenizer/gguf.h"
#include "models/tokenizer/gguf_scheme.h"

#include <stdlib.h>

typedef struct {
    ridge_gguf_header *header;
    const ridge_blueprint *built;
    const ridge_vocab *vocab;
    size_t size; /* of the list of tokens */
    ridge_scheme scheme;
    int32_t roles[RIDGE_ROLE_COUNT];
} writer;

/* llama.cpp needs every token to have a text of its own. The other ids get a placeholder. */
static bool is_listed(const ridge_vocab *vocab, int32_t id)
{
    if (!ridge_vocab_has(vocab, id, RIDGE_TOKEN_PRESENT))
        return false;
    ridge_piece token = ridge_vocab_text(vocab, id);
    return ridge_vocab_find(vocab, token.bytes, token.length) == id &&
           !memchr(token.bytes, '\0', token.length);
}

static void put_tokens(const writer *w)
{
    ridge_gguf_put_array(w->header, RIDGE_GGML_KEY("tokens"), RIDGE_GGUF_STRING);
    for (int32_t id = 0; (size_t)id < w->size; id++) {
        char text[RIDGE_MAX_TOKEN_BYTES + sizeof RIDGE_SPACE_MARK];
        ridge_piece token = {.bytes = text};
        if (!is_listed(w->vocab, id)) {
            token.length = (size_t)snprintf(text, sizeof text, "[PAD%d]", id);
        } else {
            token = ridge_vocab_text(w->vocab, id);
            if (ridge_vocab_has(w->vocab, id, RIDGE_TOKEN_CONTINUES)) {
                token = ridge_piece_slice(&token, strlen("##"), token.length);
            } else if (w->scheme.model == RIDGE_SCHEME_BERT &&
                       !ridge_vocab_has(w->vocab, id, RIDGE_TOKEN_ADDED)) {
                int length =
                    snprintf(text, sizeof text, RIDGE_SPACE_MARK "%.*s", (int)token.length, token.bytes);
                token = (ridge_piece){.bytes = text, .length = (size_t)length};
            }
        }
        ridge_gguf_push_string(w->header, token.bytes, token.length);
    }
}

static int32_t type_of(const writer *w, int32_t id)
{
    if (!is_listed(w->vocab, id))
        return RIDGE_GGUF_UNUSED;
    if (ridge_vocab_has(w->vocab, id, RIDGE_TOKEN_SPECIAL))
        return id == w->roles[RIDGE_ROLE_UNK] && !w->scheme.pre && w->scheme.model != RIDGE_SCHEME_BERT
                   ? RIDGE_GGUF_UNKNOWN
                   : RIDGE_GGUF_CONTROL;
    if (ridge_vocab_has(w->vocab, id, RIDGE_TOKEN_ADDED))
        return RIDGE_GGUF_USER_DEFINED;
    ridge_piece token = ridge_vocab_text(w->vocab, id);
    bool falls_back =
        json_is_true(json_object_get(json_object_get(w->built->description, "model"), "byte_fallback"));
    return falls_back && ridge_fallback_byte(&token) >= 0 ? RIDGE_GGUF_BYTE : RIDGE_GGUF_NORMAL;
}

static void put_merges(const writer *w)
{
    const ridge_merges *merges = &w->built->merges;
    const char *text = merges->text.data;
    ridge_gguf_put_array(w->header, RIDGE_GGML_KEY("merges"), RIDGE_GGUF_STRING);
    for (size_t i = 0; i < merges->count; i++) {
        size_t left = merges->lengths[i].left, right = merges->lengths[i].right;
        /* No word of these schemes holds a space, so a merge that does is never used. */
        if (left > 0 && !memchr(text, ' ', left + right)) {
            char line[RIDGE_MAX_TOKEN_BYTES + 1];
            memcpy(line, text, left);
            line[left] = ' ';
            memcpy(line + left + 1, text + left, right);
            ridge_gguf_push_string(w->header, line, left + 1 + right);
        }
        text += left + right;
    }
}

/* Unigram has scores. For BPE, a token scores by the first merge that makes it, and the rest come last. */
static ridge_status put_scores(const writer *w, ridge_error *err)
{
    const ridge_merges *merges = &w->built->merges;
    const ridge_scores *given = &w->built->scores;
    float *scores = calloc(w->size, sizeof *scores);
    if (!scores)
        return ridge_out_of_memory(err);
    for (size_t id = 0; id < w->size; id++)
        scores[id] = id < given->count ? (float)given->values[id] : -(float)merges->count;
    for (size_t rank = merges->count, at = merges->text.length; rank-- > 0;) {
        size_t length = (size_t)merges->lengths[rank].left + merges->lengths[rank].right;
        at -= length;
        size_t id = (size_t)ridge_vocab_find(w->vocab, merges->text.data + at, length);
        if (id < w->size)
            scores[id] = -(float)rank;
    }
    ridge_gguf_put_array(w->header, RIDGE_GGML_KEY("scores"), RIDGE_GGUF_F32);
    for (size_t id = 0; id < w->size; id++)
        ridge_gguf_push(w->header, &scores[id]);
    free(scores);
    return RIDGE_OK;
}

static void put_options(const writer *w)
{
    ridge_gguf_header *header = w->header;
    const ridge_scheme *scheme = &w->scheme;
    const char *pre = scheme->pre ? scheme->pre->names : "default";
    ridge_gguf_put_bytes(header, RIDGE_GGML_KEY("pre"), pre, strcspn(pre, " "));
    ridge_gguf_put_bool(header, RIDGE_GGML_KEY("add_space_prefix"), scheme->space_prefix);
    if (scheme->nfc)
        ridge_gguf_put_bool(header, RIDGE_GGML_KEY("normalizer.nfc"), true);
    if (scheme->model == RIDGE_SCHEME_BERT) {
        ridge_gguf_put_bool(header, RIDGE_GGML_KEY("normalizer.lowercase"), scheme->lowercase);
        ridge_gguf_put_bool(header, RIDGE_GGML_KEY("normalizer.strip_accents"), scheme->strip_accents);
    }
    if (scheme->model != RIDGE_SCHEME_T5)
        return;
    ridge_gguf_put_bool(header, RIDGE_GGML_KEY("remove_extra_whitespaces"), scheme->merge_spaces);
    ridge_piece charsmap = w->built->charsmap;
    if (charsmap.length > 0)
        ridge_gguf_put_array(header, RIDGE_GGML_KEY("precompiled_charsmap"), RIDGE_GGUF_U8);
    for (size_t i = 0; i < charsmap.length; i++)
        ridge_gguf_push(header, charsmap.bytes + i);
}

/* The keys allow one token on each side of the text. BERT's always have both. */
static bool template_fits(const writer *w)
{
    const ridge_template *single = &w->built->tokenizer->single;
    size_t before = single->items[0].id >= 0, after = single->items[single->count - 1].id >= 0;
    for (size_t i = 0; i < single->count; i++)
        if (single->items[i].id >= 0 && (size_t)single->items[i].id >= w->size)
            return false;
    return single->count == 1 + before + after &&
           (w->scheme.model != RIDGE_SCHEME_BERT || single->count == 3);
}

/* The keys name what the template adds, and the unknown token, by role. */
static void put_template(writer *w)
{
    const ridge_tokenizer *tokenizer = w->built->tokenizer;
    int32_t first = tokenizer->single.items[0].id,
            last = tokenizer->single.items[tokenizer->single.count - 1].id;
    bool bert = w->scheme.model == RIDGE_SCHEME_BERT;
    bool separates = last >= 0 && tokenizer->pair.count == tokenizer->single.count + 3;
    if (first >= 0)
        w->roles[RIDGE_ROLE_BOS] = first;
    if (last >= 0)
        w->roles[bert ? RIDGE_ROLE_SEP : RIDGE_ROLE_EOS] = last;
    if (separates && w->roles[RIDGE_ROLE_SEP] < 0)
        w->roles[RIDGE_ROLE_SEP] = last;
    ridge_gguf_put_bool(w->header, RIDGE_GGML_KEY("add_bos_token"), first >= 0);
    ridge_gguf_put_bool(w->header, RIDGE_GGML_KEY("add_eos_token"), last >= 0 && !bert);
    ridge_gguf_put_bool(w->header, RIDGE_GGML_KEY("add_sep_token"), separates || bert);

    const json_t *model = json_object_get(w->built->description, "model");
    const char *unknown = json_string_value(json_object_get(model, "unk_token"));
    if (unknown || bert)
        w->roles[RIDGE_ROLE_UNK] = ridge_token_find(tokenizer, unknown ? unknown : "[UNK]");
    if (w->scheme.model == RIDGE_SCHEME_T5)
        w->roles[RIDGE_ROLE_UNK] = ridge_json_count(json_object_get(model, "unk_id"));
}

static ridge_status put_scheme(writer *w, ridge_error *err)
{
    put_options(w);
    put_template(w);
    put_tokens(w);
    ridge_gguf_put_array(w->header, RIDGE_GGML_KEY("token_type"), RIDGE_GGUF_I32);
    for (int32_t id = 0; (size_t)id < w->size; id++)
        ridge_gguf_push(w->header, &(int32_t){type_of(w, id)});
    if (w->scheme.model == RIDGE_SCHEME_GPT2)
        put_merges(w);
    else if (w->scheme.model != RIDGE_SCHEME_BERT)
        return put_scores(w, err);
    return RIDGE_OK;
}

static ridge_status put_json(const writer *w, const char *folder, ridge_error *err)
{
    char path[PATH_MAX], *text = NULL;
    size_t size = 0;
    RIDGE_TRY(ridge_path(path, err, "%s/tokenizer.json", folder));
    ridge_status status = ridge_file_read(&text, &size, path, RIDGE_MAX_TOKENIZER_FILE_BYTES, err);
    if (status == RIDGE_NOT_FOUND)
        status = ridge_bert_as_json(&text, &size, w->built, err);
    RIDGE_TRY(status);
    size_t mark = ridge_utf8_mark(text, size);
    ridge_gguf_put_bytes(w->header, RIDGE_GGUF_JSON_KEY, text + mark, size - mark);
    free(text);
    return RIDGE_OK;
}

static ridge_status put_all(writer *w, bool *portable, const char *folder, ridge_error *err)
{
    ridge_status matched = ridge_match_scheme(&w->scheme, w->built, err);
    if (matched != RIDGE_NOT_FOUND)
        RIDGE_TRY(matched);
    *portable = matched == RIDGE_OK && template_fits(w);
    ridge_gguf_put_string(w->header, RIDGE_GGML_KEY("model"),
                          *portable ? ridge_scheme_models[w->scheme.model] : "none");
    if (*portable)
        RIDGE_TRY(put_scheme(w, err));
    for (size_t role = 0; role < RIDGE_ROLE_COUNT; role++)
        if (w->roles[role] >= 0 && (size_t)w->roles[role] < w->size)
            ridge_gguf_put_u32(w->header, ridge_scheme_role_keys[role], (uint32_t)w->roles[role]);
    if (w->built->tokenizer->chat_template)
        ridge_gguf_put_string(w->header, RIDGE_GGUF_TEMPLATE_KEY, w->built->tokenizer->chat_template);
    return put_json(w, folder, err);
}

ridge_status ridge_tokenizer_to_gguf(ridge_gguf_header *header, bool *portable, const char *folder,
                                     size_t vocab_size, int32_t bos, int32_t eos, ridge_error *err)
{
    *portable = !folder;
    if (!folder) {
        ridge_gguf_put_string(header, RIDGE_GGML_KEY("model"), "none");
        return RIDGE_OK;
    }
    if (vocab_size == 0 || vocab_size > RIDGE_MAX_TOKENS)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "a vocabulary of %zu tokens is not supported", vocab_size);
    ridge_blueprint built;
    ridge_status status = ridge_blueprint_open(&built, err);
    if (status == RIDGE_OK)
        status = ridge_blueprint_load(&built, folder, err);
    if (status == RIDGE_OK) {
        writer w = {.header = header, .built = &built, .vocab = &built.tokenizer->vocab, .size = vocab_size};
        memcpy(w.roles, built.tokenizer->roles, sizeof w.roles);
        if (w.roles[RIDGE_ROLE_BOS] < 0)
            w.roles[RIDGE_ROLE_BOS] = bos;
        if (w.roles[RIDGE_ROLE_EOS] < 0)
            w.roles[RIDGE_ROLE_EOS] = eos;
        status = put_all(&w, portable, folder, err);
    }
    ridge_blueprint_release(&built);
    return status;
}
