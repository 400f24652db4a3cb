/* The tokenizer.json of a model that has only vocab.txt, with every field that `tokenizers` requires. */
#include "models/tokenizer/components.h"

#include <string.h>

/* False if memory runs out. */
static bool list_token(json_t *vocab_object, json_t *added, const ridge_vocab *vocab, int32_t id)
{
    ridge_piece text = ridge_vocab_text(vocab, id);
    unsigned flags = vocab->entries[id].flags;
    if ((flags & RIDGE_TOKEN_IN_MODEL) &&
        json_object_setn_new(vocab_object, text.bytes, text.length, json_integer(id)))
        return false;
    /* clang-format off */
    return !(flags & RIDGE_TOKEN_ADDED) || json_array_append_new(added, json_pack("{si ss% sb sb sb sb sb}",
        "id", id,
        "content", text.bytes, text.length,
        "special", flags & RIDGE_TOKEN_SPECIAL,
        "lstrip", flags & RIDGE_TOKEN_LSTRIP,
        "rstrip", flags & RIDGE_TOKEN_RSTRIP,
        "single_word", flags & RIDGE_TOKEN_SINGLE_WORD,
        "normalized", flags & RIDGE_TOKEN_NORMALIZED)) == 0;
    /* clang-format on */
}

ridge_status ridge_bert_as_json(char **text, size_t *size, const ridge_blueprint *built, ridge_error *err)
{
    const ridge_vocab *vocab = &built->tokenizer->vocab;
    json_t *file = json_deep_copy(built->description);
    json_t *added = json_object_get(file, "added_tokens");
    json_t *vocab_object = json_object_get(json_object_get(file, "model"), "vocab");
    bool ok = json_array_clear(added) == 0;
    for (int32_t id = 0; ok && (size_t)id < vocab->size; id++)
        ok = list_token(vocab_object, added, vocab, id);
    *text = ok ? json_dumps(file, JSON_COMPACT) : NULL;
    json_decref(file);
    if (!*text)
        return ridge_out_of_memory(err);
    *size = strlen(*text);
    return RIDGE_OK;
}
