/* More text for exits to learn from. The full model labels it, so it need not make sense. */
#include "harness/fit/texts.h"

#include "kernels/core/common.h"

#include <stdlib.h>

typedef struct {
    const text_set *texts;
    const ridge_cutter *cutter;
    const bool *held_out;
    unsigned short random[3];
} splicer;

static size_t below(splicer *s, size_t count)
{
    return (size_t)(erand48(s->random) * (double)count);
}

/* Appends a random run of up to half of a text, widened to whole words. */
static void append_run(ridge_tokens *out, splicer *s, const ridge_tokens *text)
{
    if (!text->count)
        return;
    const size_t length = 1 + below(s, ridge_div_up(text->count, 2));
    size_t begin = below(s, text->count - length + 1), end = begin + length;
    while (begin > 0 && ridge_token_continues_word(s->cutter->tokenizer, text->ids[begin]))
        begin--;
    while (end < text->count && ridge_token_continues_word(s->cutter->tokenizer, text->ids[end]))
        end++;
    while (begin < end)
        out->ids[out->count++] = text->ids[begin++];
}

static ridge_status splice(ridge_encoder_input *input, ridge_tokens *out, splicer *s, size_t row,
                           ridge_error *err)
{
    size_t other;
    do
        other = below(s, s->texts->data.count);
    while (s->held_out[other]);
    const ridge_encoder_input *first = &s->texts->inputs[row], *second = &s->texts->inputs[other];
    out->capacity = first->text->count + second->text->count + 1;
    out->ids = calloc(out->capacity, sizeof *out->ids);
    out->spans = calloc(out->capacity, sizeof *out->spans);
    if (!out->ids || !out->spans)
        return ridge_out_of_memory(err);
    append_run(out, s, first->text);
    const size_t alone = out->count;
    append_run(out, s, second->text);
    *input = (ridge_encoder_input){out, first->pair};
    if (ridge_encoder_check(s->cutter->info, s->cutter->tokenizer, s->cutter->options, input, NULL) !=
        RIDGE_OK)
        out->count = alone; /* too long */
    return RIDGE_OK;
}

ridge_status text_set_splice(text_set *texts, size_t times, const bool *held_out, uint64_t seed,
                             const ridge_cutter *cutter, ridge_error *err)
{
    const size_t rows = texts->data.count;
    ridge_encoder_input *inputs = reallocarray(texts->inputs, rows, (times + 1) * sizeof *inputs);
    if (!inputs)
        return ridge_out_of_memory(err);
    texts->inputs = inputs;
    texts->splices = calloc(rows * times + 1, sizeof *texts->splices);
    if (!texts->splices)
        return ridge_out_of_memory(err);
    splicer s = {texts, cutter, held_out, {0x330e, (unsigned short)seed, (unsigned short)(seed >> 16)}};
    for (size_t i = 0; i < rows * times; i++) {
        if (held_out[i % rows])
            continue;
        const size_t at = texts->n_splices++;
        RIDGE_TRY(splice(&inputs[rows + at], &texts->splices[at], &s, i % rows, err));
    }
    return RIDGE_OK;
}
