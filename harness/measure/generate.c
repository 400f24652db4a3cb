/* Greedy generation from a decoder. */
#include "harness/measure/inference.h"

#include "harness/report/destination.h"
#include "harness/report/summary.h"
#include "harness/report/text_stream.h"
#include "kernels/core/common.h"
#include "models/encode/answers.h"

#include <ridge/clock.h>

#include <stdlib.h>

#define DEFAULT_TOKENS 128

typedef struct {
    size_t tokens, steps; /* the first token comes from the prompt's pass, not from a step */
    double prefill_s, decode_s;
    bool ended; /* by an EOS token */
} generation;

static bool is_eos(const ridge_model_info *info, int32_t token)
{
    for (size_t i = 0; i < info->n_eos; i++)
        if (info->eos[i] == token)
            return true;
    return false;
}

static ridge_status stream_tokens(generation *out, text_stream *text, float *logits, inference *run,
                                  size_t most, ridge_error *err)
{
    int32_t token;
    ridge_sequence sequence = {.tokens = run->tokens.ids, .n_tokens = run->tokens.count, .n_outputs = 1};
    for (; out->tokens < most; out->tokens++) {
        double began = ridge_now();
        RIDGE_TRY(ridge_forward(run->session, logits,
                                &(ridge_batch){.sequences = &sequence, .n_sequences = 1}, err));
        *(out->tokens ? &out->decode_s : &out->prefill_s) += ridge_now() - began;
        out->steps = out->tokens;

        token = (int32_t)ridge_argmax(logits, run->info->output_width);
        out->ended = is_eos(run->info, token);
        if (out->ended)
            break;
        size_t length;
        const char *bytes = ridge_token_bytes(run->tokenizer, token, &length);
        if (bytes && !ridge_token_is_special(run->tokenizer, token))
            text_stream_write(text, bytes, length);
        RIDGE_TRY(destination_flush_stdout(err));

        sequence.position += sequence.n_tokens;
        sequence.tokens = &token;
        sequence.n_tokens = 1;
    }
    return RIDGE_OK;
}

static void print_speed(const generation *done, size_t n_prompt)
{
    fprintf(stderr, "prompt: %zu token%s at %s tok/s; generated: %zu token%s", n_prompt,
            n_prompt == 1 ? "" : "s", summary_figure((double)n_prompt / done->prefill_s).text, done->tokens,
            done->tokens == 1 ? "" : "s");
    if (done->steps)
        fprintf(stderr, " at %s tok/s", summary_figure((double)done->steps / done->decode_s).text);
    fputc('\n', stderr);
}

ridge_status inference_generate(inference *run, ridge_error *err)
{
    const run_options *options = run->job->options;
    if (options->batch.count)
        return ridge_fail(err, RIDGE_INVALID, "%s is a decoder, and --batch is for encoders", options->model);
    RIDGE_TRY(inference_read_prompt(run, err));
    size_t wanted = options->n_gen.count ? options->n_gen.items[0] : DEFAULT_TOKENS;
    size_t n_prompt = run->tokens.count;
    /* The last token is never fed back, so it needs no room. */
    size_t most = ridge_min(wanted, run->info->context - n_prompt + 1);
    if (!most)
        return RIDGE_OK;
    RIDGE_TRY(inference_load(run, n_prompt + most - 1, err));

    float *logits = calloc(run->info->output_width, sizeof *logits);
    if (!logits)
        return ridge_out_of_memory(err);
    generation done = {0};
    text_stream text = {.stream = run->job->out};
    ridge_status status = stream_tokens(&done, &text, logits, run, most, err);
    free(logits);
    RIDGE_TRY(status);
    text_stream_finish(&text);
    fputc('\n', run->job->out);
    RIDGE_TRY(destination_flush_stdout(err));

    if (!done.ended && most < wanted)
        result_warn(run->job->result, "stopped after %zu of %zu tokens: the context of %zu is full", most,
                    wanted, run->info->context);
    print_speed(&done, n_prompt);
    return RIDGE_OK;
}
