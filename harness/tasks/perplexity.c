/* Perplexity as llama.cpp measures it: disjoint chunks of 512 tokens, each scored on its second half. All the
 * models run a chunk before any runs the next, so only two chunks' logits are ever held. */
#include "harness/tasks/intervals.h"
#include "harness/tasks/kind.h"
#include "harness/tasks/softmax.h"
#include "kernels/core/common.h"

#include <ridge/session.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK = 512,
    MIN_CHUNK = 4
};

typedef struct {
    int32_t *ids; /* [chunks, length] */
    size_t chunks, length;
    size_t scored; /* the last so many tokens of a chunk */
} chunked_text;

static bool same_vocabulary(const ridge_tokenizer *a, const ridge_tokenizer *b)
{
    size_t size = ridge_tokenizer_size(a);
    if (size != ridge_tokenizer_size(b) ||
        ridge_tokenizer_first_special(a) != ridge_tokenizer_first_special(b))
        return false;
    for (size_t id = 0; id < size; id++) {
        size_t a_length = 0, b_length = 0;
        const char *a_bytes = ridge_token_bytes(a, (int32_t)id, &a_length);
        const char *b_bytes = ridge_token_bytes(b, (int32_t)id, &b_length);
        if (a_bytes && b_bytes ? a_length != b_length || memcmp(a_bytes, b_bytes, a_length) != 0
                               : a_bytes != b_bytes)
            return false;
    }
    return true;
}

static ridge_status choose_length(chunked_text *state, quality_task *task, ridge_error *err)
{
    const task_subject *model = &task->options.model, *reference = &task->options.reference;
    const task_subject *shortest = model;
    if (reference->name) {
        if (reference->info->output_width != model->info->output_width ||
            !same_vocabulary(task->tokenizer, task->reference_tokenizer))
            return ridge_fail(
                err, RIDGE_INVALID,
                "the reference %s has another vocabulary than %s, so their predictions cannot be "
                "compared",
                reference->name, model->name);
        if (reference->info->context < model->info->context)
            shortest = reference;
    }
    state->length = ridge_min(CHUNK, shortest->info->context);
    if (state->length < MIN_CHUNK)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "%s has a context of %zu tokens, too short for perplexity",
                          shortest->name, state->length);
    state->scored = state->length - state->length / 2 - 1;
    if (state->length < CHUNK)
        task_note(
            &task->notes,
            "chunks have %zu tokens, the context of %s, so the perplexity is not comparable with one at %d",
            state->length, shortest->name, CHUNK);
    return RIDGE_OK;
}

static ridge_status cut_chunks(chunked_text *state, quality_task *task, const ridge_tokens *tokens,
                               ridge_error *err)
{
    if (tokens->count < state->length)
        return ridge_fail(err, RIDGE_INVALID, "%s has %zu tokens, and perplexity needs a chunk of %zu",
                          task->path, tokens->count, state->length);
    RIDGE_TRY(task_check_tokens(tokens, &task->options.model, err));
    state->chunks = task_take(task, "chunks", tokens->count / state->length);
    if (state->chunks == 1)
        task_note(&task->notes, "one chunk gives no interval; that takes two, or %zu tokens",
                  2 * state->length);

    size_t bytes = state->chunks * state->length * sizeof *state->ids;
    state->ids = malloc(bytes);
    if (!state->ids)
        return ridge_out_of_memory(err);
    memcpy(state->ids, tokens->ids, bytes);
    int32_t bos = ridge_tokenizer_first_special(task->tokenizer);
    for (size_t chunk = 0; bos >= 0 && chunk < state->chunks; chunk++)
        state->ids[chunk * state->length] = bos;
    return RIDGE_OK;
}

static ridge_status prepare(quality_task *task, const data_text *text, ridge_error *err)
{
    RIDGE_TRY(choose_length(task->state, task, err));
    if (text->had_cr)
        task_note(&task->notes, "%s has CRLF or CR line ends, which were read as LF", task->path);
    size_t length = text->length - (text->chars[text->length - 1] == '\n');
    ridge_tokens tokens = {0};
    ridge_error cause;
    ridge_status status = ridge_tokenize(&tokens, task->tokenizer, text->chars, length, true, &cause);
    if (status == RIDGE_OK)
        status = cut_chunks(task->state, task, &tokens, err);
    else
        ridge_error_set(err, status, "%s: %s", task->path, cause.message);
    ridge_tokens_release(&tokens);
    return status;
}

static void release(void *state)
{
    free(((chunked_text *)state)->ids);
}

/* One model's means over the scored tokens of each chunk. */
typedef struct {
    ridge_session *session;
    double *loss, *excess_loss, *divergence, *agreement; /* [chunks], in one block */
    size_t agreed;                                       /* tokens in all */
} model_run;

/* What a model made of the current chunk. */
typedef struct {
    float *logits; /* [scored, vocab] */
    token_score scores[CHUNK / 2];
} chunk_output;

static ridge_status start_run(model_run *run, const chunked_text *text, const task_runner *runner,
                              ridge_error *err)
{
    run->loss = calloc(4 * text->chunks, sizeof *run->loss);
    if (!run->loss)
        return ridge_out_of_memory(err);
    run->excess_loss = run->loss + text->chunks;
    run->divergence = run->excess_loss + text->chunks;
    run->agreement = run->divergence + text->chunks;
    ridge_session_options options = {.version = RIDGE_API_VERSION, .context = text->length};
    return ridge_session_create(&run->session, runner->ctx, runner->model, &options, err);
}

/* reference is NULL if there is none, or if this is its own run. */
static ridge_status run_chunk(model_run *run, chunk_output *out, const quality_task *task, ridge_ctx *ctx,
                              size_t chunk, const chunk_output *reference, ridge_error *err)
{
    const chunked_text *text = task->state;
    const int32_t *ids = text->ids + chunk * text->length;
    /* The last token is only ever a target. */
    ridge_sequence sequence = {.tokens = ids, .n_tokens = text->length - 1, .n_outputs = text->scored};
    RIDGE_TRY(ridge_forward(run->session, out->logits,
                            &(ridge_batch){.sequences = &sequence, .n_sequences = 1}, err));
    softmax_rows rows = {.logits = out->logits,
                         .targets = ids + text->length - text->scored,
                         .rows = text->scored,
                         .vocab = task->options.model.info->output_width,
                         .reference_logits = reference ? reference->logits : NULL,
                         .reference_scores = reference ? reference->scores : NULL};
    softmax_score(ctx, out->scores, &rows);

    double loss = 0, excess_loss = 0, divergence = 0;
    size_t agreed = 0;
    for (size_t i = 0; i < text->scored; i++) {
        loss += out->scores[i].loss;
        if (reference) {
            excess_loss += out->scores[i].loss - reference->scores[i].loss;
            divergence += out->scores[i].divergence;
            agreed += out->scores[i].top == reference->scores[i].top;
        }
    }
    if (!isfinite(loss + divergence))
        return ridge_fail(err, RIDGE_INVALID, "%s, chunk %zu: the model's output is not finite", task->path,
                          chunk + 1);
    double n = (double)text->scored;
    run->loss[chunk] = loss / n;
    run->excess_loss[chunk] = excess_loss / n;
    run->divergence[chunk] = divergence / n;
    run->agreement[chunk] = (double)agreed / n;
    run->agreed += agreed;
    return RIDGE_OK;
}

/* reference is the reference's perplexity, or NULL as above. */
static void summarize(task_scores *scores, const model_run *run, const chunked_text *text,
                      const task_metric *reference)
{
    size_t n = text->chunks * text->scored;
    estimate loss = interval_series(run->loss, text->chunks);
    if (loss.low < 0)
        loss.low = 0; /* no perplexity is under 1 */
    task_metric *perplexity = task_add_metric(scores, "perplexity", "", n,
                                              (estimate){exp(loss.value), exp(loss.low), exp(loss.high)});
    if (!reference)
        return;

    /* The excess loss is the log of the ratio of the perplexities. */
    estimate excess = interval_series(run->excess_loss, text->chunks);
    double base = reference->score.value;
    perplexity->has_delta = true;
    perplexity->delta =
        (estimate){base * expm1(excess.value), base * expm1(excess.low), base * expm1(excess.high)};

    estimate divergence = interval_series(run->divergence, text->chunks);
    estimate agreement = interval_series(run->agreement, text->chunks);
    if (text->chunks > 1) {
        divergence.low = fmax(0, divergence.low);
        /* Chunks that happen to agree equally often prove no more than independent tokens would. */
        estimate independent = interval_share(run->agreed, n);
        agreement.low = fmax(0, fmin(agreement.low, independent.low));
        agreement.high = fmin(1, fmax(agreement.high, independent.high));
    }
    task_add_metric(scores, "kl_divergence", "nats", n, divergence);
    task_add_metric(scores, "top1_agreement", "", n, agreement);
}

/* outputs[0] is the reference's, or everyone's if there is none. */
static ridge_status run_all(model_run *runs, chunk_output outputs[2], const quality_task *task,
                            const task_runner *runners, size_t count, bool has_reference, ridge_error *err)
{
    const chunked_text *text = task->state;
    for (size_t i = 0; i < (has_reference && count > 1 ? 2 : 1); i++) {
        outputs[i].logits = calloc(text->scored * task->options.model.info->output_width, sizeof(float));
        if (!outputs[i].logits)
            return ridge_out_of_memory(err);
    }
    for (size_t i = 0; i < count; i++)
        RIDGE_TRY(start_run(&runs[i], text, &runners[i], err));
    for (size_t chunk = 0; chunk < text->chunks; chunk++) {
        task_progress(task, chunk, text->chunks);
        for (size_t i = 0; i < count; i++) {
            bool compared = has_reference && i > 0;
            RIDGE_TRY(run_chunk(&runs[i], &outputs[compared], task, runners[i].ctx, chunk,
                                compared ? &outputs[0] : NULL, err));
        }
    }
    task_progress(task, text->chunks, text->chunks);
    return RIDGE_OK;
}

static ridge_status score(task_scores *scores, const quality_task *task, const task_runner *runners,
                          size_t count, bool has_reference, ridge_error *err)
{
    model_run *runs = calloc(count, sizeof *runs);
    if (!runs)
        return ridge_out_of_memory(err);
    chunk_output outputs[2] = {0};
    ridge_status status = run_all(runs, outputs, task, runners, count, has_reference, err);
    for (size_t i = 0; i < count; i++) {
        if (status == RIDGE_OK)
            summarize(&scores[i], &runs[i], task->state, has_reference && i > 0 ? scores[0].metrics : NULL);
        ridge_session_free(runs[i].session);
        free(runs[i].loss);
    }
    free(outputs[0].logits);
    free(outputs[1].logits);
    free(runs);
    return status;
}

const task_protocol perplexity_protocol = {
    .model_kind = RIDGE_MODEL_DECODER,
    .state_bytes = sizeof(chunked_text),
    .prepare = prepare,
    .score = score,
    .release = release,
};

const task_kind task_perplexity = {
    .name = "perplexity",
    .summary = "a decoder's perplexity on the text in --data",
    .protocol = &perplexity_protocol,
};
