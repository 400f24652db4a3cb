/* A tokenizer's life, and what it knows of each token. */
#include "models/io/file.h"
#include "models/tokenizer/components.h"

#include <limits.h>
#include <stdlib.h>

struct ridge_stage_state {
    struct ridge_stage_state *next;
    void (*release)(void *state);
    max_align_t memory[];
};

void *ridge_tokenizer_state(ridge_tokenizer *tokenizer, size_t bytes, void (*release)(void *state))
{
    struct ridge_stage_state *state = calloc(1, sizeof *state + bytes);
    if (!state)
        return NULL;
    state->next = tokenizer->states;
    state->release = release;
    tokenizer->states = state;
    return state->memory;
}

static ridge_status check_room(size_t stages, ridge_error *err)
{
    if (stages == RIDGE_MAX_STAGES)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "more than %d stages are not supported", RIDGE_MAX_STAGES);
    return RIDGE_OK;
}

ridge_status ridge_add_normalizer(ridge_tokenizer *tokenizer, ridge_normalizer stage, ridge_error *err)
{
    RIDGE_TRY(check_room(tokenizer->normalizer_count, err));
    tokenizer->normalizers[tokenizer->normalizer_count++] = stage;
    return RIDGE_OK;
}

ridge_status ridge_add_pre_tokenizer(ridge_tokenizer *tokenizer, ridge_pre_tokenizer stage, ridge_error *err)
{
    RIDGE_TRY(check_room(tokenizer->pre_tokenizer_count, err));
    tokenizer->pre_tokenizers[tokenizer->pre_tokenizer_count++] = stage;
    return RIDGE_OK;
}

ridge_status ridge_add_token_decoder(ridge_tokenizer *tokenizer, ridge_token_decoder stage, ridge_error *err)
{
    RIDGE_TRY(check_room(tokenizer->decoder_count, err));
    tokenizer->decoders[tokenizer->decoder_count++] = stage;
    return RIDGE_OK;
}

typedef ridge_status file_reader(ridge_blueprint *out, const char *data, size_t size, ridge_error *err);

static ridge_status read_file(ridge_blueprint *out, char path[PATH_MAX], const char *folder, const char *name,
                              file_reader *reader, ridge_error *err)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return ridge_fail(err, RIDGE_INVALID, "the path is too long: %s", folder);
    char *data;
    size_t size;
    RIDGE_TRY(ridge_file_read(&data, &size, path, RIDGE_MAX_TOKENIZER_FILE_BYTES, err));
    size_t mark = ridge_utf8_mark(data, size);
    ridge_status status = reader(out, data + mark, size - mark, err);
    free(data);
    return ridge_in_context(status, path, err);
}

static ridge_status load(ridge_blueprint *blueprint, const char *folder, ridge_error *err)
{
    char path[PATH_MAX];
    ridge_status status =
        read_file(blueprint, path, folder, "tokenizer.json", ridge_read_tokenizer_json, err);
    if (status == RIDGE_NOT_FOUND) {
        status = read_file(blueprint, path, folder, "vocab.txt", ridge_read_vocab_txt, err);
        if (status == RIDGE_NOT_FOUND)
            return ridge_fail(err, RIDGE_NOT_FOUND, "%s has neither tokenizer.json nor vocab.txt", folder);
        if (status == RIDGE_OK)
            status = ridge_describe_bert(blueprint, folder, err);
    }
    RIDGE_TRY(status);
    return ridge_in_context(ridge_build_pipeline(blueprint, err), path, err);
}

ridge_status ridge_tokenizer_load(ridge_tokenizer **out, const char *folder, ridge_error *err)
{
    *out = NULL;
    ridge_blueprint blueprint = {.tokenizer = calloc(1, sizeof(ridge_tokenizer))};
    if (!blueprint.tokenizer)
        return ridge_out_of_memory(err);
    ridge_status status = load(&blueprint, folder, err);
    json_decref(blueprint.description);
    free(blueprint.merges.text.data);
    free(blueprint.merges.lengths);
    if (status == RIDGE_OK)
        *out = blueprint.tokenizer;
    else
        ridge_tokenizer_free(blueprint.tokenizer);
    return status;
}

void ridge_tokenizer_free(ridge_tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    while (tokenizer->states) {
        struct ridge_stage_state *state = tokenizer->states;
        tokenizer->states = state->next;
        if (state->release)
            state->release(state->memory);
        free(state);
    }
    ridge_vocab_release(&tokenizer->vocab);
    free(tokenizer->added_raw.edges.slots);
    free(tokenizer->added_normalized.edges.slots);
    free(tokenizer->decoded.data);
    free(tokenizer->decoded_offsets);
    free(tokenizer);
}

bool ridge_token_is_special(const ridge_tokenizer *tokenizer, int32_t id)
{
    return ridge_vocab_has(&tokenizer->vocab, id, RIDGE_TOKEN_SPECIAL);
}

bool ridge_token_continues_word(const ridge_tokenizer *tokenizer, int32_t id)
{
    return ridge_vocab_has(&tokenizer->vocab, id, RIDGE_TOKEN_CONTINUES);
}

int32_t ridge_tokenizer_first_special(const ridge_tokenizer *tokenizer)
{
    return tokenizer->before.count ? tokenizer->before.ids[0] : -1;
}

size_t ridge_tokenizer_size(const ridge_tokenizer *tokenizer)
{
    return tokenizer->vocab.size;
}
