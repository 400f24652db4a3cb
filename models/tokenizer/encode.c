/* Running the pipeline. */
#include "models/tokenizer/pipeline.h"
#include "models/tokenizer/regex.h"

#include <stdlib.h>

void ridge_tokens_release(ridge_tokens *tokens)
{
    free(tokens->ids);
    free(tokens->spans);
    *tokens = (ridge_tokens){0};
}

ridge_status ridge_run_emit(ridge_run *run, int32_t id, ridge_origin origin)
{
    ridge_tokens *out = run->out;
    if (out->count == out->capacity) {
        size_t id_capacity = out->capacity;
        if (!ridge_grow(&out->ids, &id_capacity, out->count + 1, sizeof *out->ids) ||
            !ridge_grow(&out->spans, &out->capacity, out->count + 1, sizeof *out->spans))
            return ridge_out_of_memory(run->err);
    }
    out->ids[out->count] = id;
    out->spans[out->count++] = (struct ridge_token_span){origin.begin, origin.end};
    return RIDGE_OK;
}

ridge_status ridge_run_from(ridge_run *run, size_t stage, const ridge_piece *piece)
{
    const ridge_tokenizer *tokenizer = run->tokenizer;
    if (piece->length == 0)
        return RIDGE_OK;
    if (stage == tokenizer->pre_tokenizer_count)
        return tokenizer->model.run(run, piece, tokenizer->model.state);
    return tokenizer->pre_tokenizers[stage].run(run, stage, piece, tokenizer->pre_tokenizers[stage].state);
}

ridge_status ridge_run_rewritten(ridge_run *run, size_t stage)
{
    ridge_text *text = &run->rewritten[stage];
    ridge_piece piece = ridge_text_piece(text);
    text->length = 0;
    return text->failed ? ridge_out_of_memory(run->err) : ridge_run_from(run, stage + 1, &piece);
}

static ridge_status encode_normalized(ridge_run *run, const ridge_piece *piece)
{
    return ridge_run_from(run, 0, piece);
}

static ridge_status encode_raw(ridge_run *run, const ridge_piece *piece)
{
    ridge_piece normalized = *piece;
    RIDGE_TRY(ridge_normalize(&normalized, run->normalized, run->tokenizer, run->err));
    return ridge_split_added(run, &run->tokenizer->added_normalized, &normalized, encode_normalized);
}

static ridge_status emit_template(ridge_run *run, const ridge_template_side *side)
{
    for (size_t i = 0; i < side->count; i++)
        RIDGE_TRY(ridge_run_emit(run, side->ids[i], (ridge_origin){0, 0}));
    return RIDGE_OK;
}

static ridge_status encode(ridge_run *run, const ridge_piece *text, bool add_special)
{
    const ridge_tokenizer *tokenizer = run->tokenizer;
    if (add_special)
        RIDGE_TRY(emit_template(run, &tokenizer->before));
    size_t first = run->out->count;
    RIDGE_TRY(ridge_split_added(run, &tokenizer->added_raw, text, encode_raw));
    if (tokenizer->trim_spans)
        ridge_trim_spans(run->out, first, tokenizer, text->bytes);
    return add_special ? emit_template(run, &tokenizer->after) : RIDGE_OK;
}

ridge_status ridge_tokenize(ridge_tokens *out, const ridge_tokenizer *tokenizer, const char *text,
                            size_t length, bool add_special, ridge_error *err)
{
    out->count = 0;
    if (length > INT32_MAX)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "the text has %zu bytes; the most is %d", length,
                          INT32_MAX);
    size_t valid = ridge_utf8_check(text, length);
    if (valid < length)
        return ridge_fail(err, RIDGE_INVALID, "the text is not UTF-8: byte 0x%02x at offset %zu",
                          (unsigned char)text[valid], valid);

    ridge_run run = {.tokenizer = tokenizer, .out = out, .err = err};
    ridge_status status = encode(&run, &(ridge_piece){.bytes = text, .length = length}, add_special);
    if (status != RIDGE_OK)
        out->count = 0;

    for (size_t i = 0; i < RIDGE_COUNT(run.normalized); i++)
        ridge_text_release(&run.normalized[i]);
    for (size_t i = 0; i < tokenizer->pre_tokenizer_count; i++)
        ridge_text_release(&run.rewritten[i]);
    ridge_regex_scratch_free(run.regex);
    free(run.model_scratch);
    return status;
}
