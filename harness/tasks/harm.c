/* A batch climbs the base model a layer at a time, and each tensor is tried from the hidden states that enter
 * its own layer. That halves the work, and only one layer's states are held. */
#include "harness/tasks/harm.h"

#include "harness/tasks/intervals.h"
#include "harness/tasks/softmax.h"
#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH_TOKENS = 512,
    BATCH_SEQUENCES = 64
};

typedef struct {
    float *logits;
    token_score *scores;
} prediction;

typedef struct {
    const quality_task *task;
    ridge_splice *splice;
    ridge_ctx *ctx;
    const ridge_model_info *info;
    const ridge_progress *progress;
    size_t samples, tensors;
    ridge_session *session;
    /* The batch: samples from `first` on. */
    ridge_sequence sequences[BATCH_SEQUENCES];
    size_t first, count, rows;
    float *hidden;
    prediction base, spliced;
    double *sizes;                /* [samples] */
    double *divergences, *agreed; /* [tensors, samples], summed over a sample's rows */
} harm_survey;

static ridge_sequence sample_at(const harm_survey *s, size_t sample)
{
    return task_sequence(s->task, sample * task_get_info(s->task)->used / s->samples);
}

/* Takes as many samples from first on as fill a pass, and at least one. Returns their tokens. */
static size_t take_batch(harm_survey *s, size_t first)
{
    size_t tokens = 0;
    s->first = first;
    for (s->count = s->rows = 0; s->count < BATCH_SEQUENCES && first + s->count < s->samples; s->count++) {
        ridge_sequence sequence = sample_at(s, first + s->count);
        if (s->count > 0 && tokens + sequence.n_tokens > BATCH_TOKENS)
            break;
        sequence.slot = s->info->kind == RIDGE_MODEL_DECODER ? s->count : 0;
        sequence.hidden = s->hidden ? s->hidden + tokens * s->info->width : NULL;
        s->sequences[s->count] = sequence;
        tokens += sequence.n_tokens;
        s->rows += sequence.n_outputs;
    }
    return tokens;
}

static ridge_status run_layers(float *out, harm_survey *s, size_t first, size_t end, ridge_error *err)
{
    ridge_batch batch = {s->sequences, s->count, first, end};
    return ridge_forward(s->session, out, &batch, err);
}

/* base is NULL for the base's own prediction. */
static ridge_status predict(prediction *out, harm_survey *s, size_t first_layer, const prediction *base,
                            ridge_error *err)
{
    RIDGE_TRY(run_layers(out->logits, s, first_layer, s->info->layers, err));
    softmax_rows rows = {.logits = out->logits,
                         .rows = s->rows,
                         .vocab = s->info->output_width,
                         .reference_logits = base ? base->logits : NULL,
                         .reference_scores = base ? base->scores : NULL};
    softmax_score(s->ctx, out->scores, &rows);
    for (size_t row = 0; row < s->rows; row++)
        if (!isfinite(out->scores[row].loss + out->scores[row].divergence))
            return ridge_fail(err, RIDGE_INVALID, "%s: the model's output is not finite",
                              task_get_info(s->task)->data);
    return RIDGE_OK;
}

static void add_rows(harm_survey *s, size_t tensor)
{
    for (size_t i = 0, row = 0; i < s->count; i++) {
        size_t at = tensor * s->samples + s->first + i;
        s->sizes[s->first + i] = (double)s->sequences[i].n_outputs;
        for (size_t end = row + s->sequences[i].n_outputs; row < end; row++) {
            s->divergences[at] += s->spliced.scores[row].divergence;
            s->agreed[at] += s->spliced.scores[row].top == s->base.scores[row].top;
        }
    }
}

static ridge_status run_batch(harm_survey *s, ridge_error *err)
{
    RIDGE_TRY(predict(&s->base, s, 0, NULL, err));
    for (size_t tensor = 0, layer = 0; tensor < s->tensors; tensor++) {
        size_t first_layer = ridge_splice_at(s->splice, tensor)->first_layer;
        if (layer < first_layer)
            RIDGE_TRY(run_layers(NULL, s, layer, first_layer, err));
        layer = first_layer;
        ridge_splice_select(s->splice, tensor);
        ridge_status status = predict(&s->spliced, s, layer, &s->base, err);
        ridge_splice_select(s->splice, SIZE_MAX);
        RIDGE_TRY(status);
        add_rows(s, tensor);
        if (s->progress && s->progress->update)
            s->progress->update(s->progress->user, "trying tensors",
                                s->first * s->tensors + (tensor + 1) * s->count, s->samples * s->tensors);
    }
    return RIDGE_OK;
}

/* Sizes everything for the largest batch. */
static ridge_status allocate(harm_survey *s, ridge_error *err)
{
    size_t tokens = 1, rows = 1;
    ridge_session_options options = {.version = RIDGE_API_VERSION};
    for (size_t first = 0; first < s->samples; first += s->count) {
        tokens = ridge_max(tokens, take_batch(s, first));
        rows = ridge_max(rows, s->rows);
        for (size_t i = 0; i < s->count; i++) {
            options.context = ridge_max(options.context, s->sequences[i].n_tokens);
            options.slots = ridge_max(options.slots, s->sequences[i].slot + 1);
        }
    }
    RIDGE_TRY(ridge_session_create(&s->session, s->ctx, ridge_splice_model(s->splice), &options, err));
    s->hidden = calloc(tokens * s->info->width, sizeof *s->hidden);
    s->base.logits = calloc(2 * rows * s->info->output_width, sizeof(float));
    s->base.scores = calloc(2 * rows, sizeof(token_score));
    s->sizes = calloc((1 + 2 * s->tensors) * s->samples + 1, sizeof *s->sizes);
    if (!s->hidden || !s->base.logits || !s->base.scores || !s->sizes)
        return ridge_out_of_memory(err);
    s->spliced = (prediction){s->base.logits + rows * s->info->output_width, s->base.scores + rows};
    s->divergences = s->sizes + s->samples;
    s->agreed = s->divergences + s->tensors * s->samples;
    return RIDGE_OK;
}

static ridge_status measure(tensor_harm *out, harm_survey *s, ridge_error *err)
{
    RIDGE_TRY(allocate(s, err));
    ridge_splice_select(s->splice, SIZE_MAX);
    size_t n = 0;
    for (size_t first = 0; first < s->samples; first += s->count) {
        take_batch(s, first);
        RIDGE_TRY(run_batch(s, err));
        n += s->rows;
    }
    for (size_t i = 0; i < s->tensors; i++)
        out[i] = (tensor_harm){
            n, interval_positive(interval_ratio(s->divergences + i * s->samples, s->sizes, s->samples)),
            interval_clustered_share(s->agreed + i * s->samples, s->sizes, s->samples)};
    return RIDGE_OK;
}

ridge_status harm_measure(tensor_harm *out, ridge_splice *splice, ridge_ctx *ctx, const quality_task *task,
                          size_t samples, const ridge_progress *progress, ridge_error *err)
{
    harm_survey s = {.task = task,
                     .splice = splice,
                     .ctx = ctx,
                     .info = ridge_model_get_info(ridge_splice_model(splice)),
                     .progress = progress,
                     .samples = samples,
                     .tensors = ridge_splice_count(splice)};
    ridge_status status = measure(out, &s, err);
    ridge_session_free(s.session);
    free(s.hidden);
    free(s.base.logits);
    free(s.base.scores);
    free(s.sizes);
    return status;
}
