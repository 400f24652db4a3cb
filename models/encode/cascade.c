#include "models/encode/cascade.h"

#include "kernels/core/common.h"
#include "models/encode/answers.h"
#include "models/session.h"
#include "models/source.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Hidden states are kept for about this many tokens at a time, however large the batch. */
#define GROUP_TOKENS 8192

/* With a constant count, compilers vectorize this. */
RIDGE_INLINE void pool_columns(float *restrict sums, float *restrict most, const float *restrict row,
                               size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sums[i] += row[i];
        most[i] = row[i] > most[i] ? row[i] : most[i];
    }
}

void ridge_exit_features(float *restrict features, const float *restrict hidden, size_t tokens, size_t width)
{
    float *mean = features + width, *most = mean + width;
    for (size_t pool = 0; pool < RIDGE_EXIT_POOLS; pool++)
        memcpy(features + pool * width, hidden, width * sizeof *hidden);
    for (const float *row = hidden + width; row < hidden + tokens * width; row += width) {
        size_t i = 0;
        for (; i + 8 <= width; i += 8)
            pool_columns(mean + i, most + i, row + i, 8);
        pool_columns(mean + i, most + i, row + i, width - i);
    }
    for (size_t i = 0; i < width; i++)
        mean[i] /= (float)tokens;
}

void ridge_exit_apply(float *logits, float units[RIDGE_EXIT_UNITS], const ridge_exit *door,
                      const float *features)
{
    ridge_readout_apply(units, &door->hidden, features);
    for (size_t i = 0; i < door->hidden.outputs; i++)
        units[i] = units[i] < 0 ? 0 : units[i];
    ridge_readout_apply(logits, &door->readout, door->hidden.outputs ? units : features);
}

double ridge_top_score(const float *logits, size_t count)
{
    const double top = logits[ridge_argmax(logits, count)];
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += exp(logits[i] - top);
    return 1 / sum;
}

double ridge_cascade_cost(const ridge_config *config, size_t tokens, size_t layers)
{
    const ridge_model_info *info = &config->info;
    if (layers < info->layers || config->mean_pooling)
        return (double)(tokens * layers);
    /* In the last layer, all tokens but the first give only their keys and values. */
    const size_t whole = 4 * info->width + (config->gated ? 3 : 2) * info->ffn_width;
    return (double)(tokens * (layers - 1) + 1) + (double)((tokens - 1) * 2 * info->width) / (double)whole;
}

double ridge_promised_agreement(size_t disagreements, size_t held_out)
{
    const double z = 1.6448536269514722; /* one-sided 95% */
    const double k = (double)disagreements, n = (double)held_out;
    const double wilson = (k + z * z / 2 + z * sqrt(k * (n - k) / n + z * z / 4)) / (n + z * z);
    return 1 - fmax(wilson, 2 * k / n);
}

/* Stopping at the first failure keeps a lucky setting further on from being taken. */
const ridge_exit_setting *ridge_setting_for(const ridge_fitted *fitted, double agreement)
{
    size_t kept = 0;
    while (kept < fitted->n_settings &&
           ridge_promised_agreement(fitted->settings[kept].disagreements, fitted->n_held_out) >= agreement)
        kept++;
    return kept ? &fitted->settings[kept - 1] : NULL;
}

static ridge_status choose_thresholds(ridge_cascade *cascade, const char *name,
                                      const ridge_cascade_options *options, ridge_error *err)
{
    const ridge_fitted *fitted = cascade->fitted;
    if (!(options->agreement >= 0 && options->agreement <= 1 && options->confidence >= 0 &&
          options->confidence <= 1 && (options->agreement == 0 || options->confidence == 0)))
        return ridge_fail(err, RIDGE_INVALID, "a cascade takes an agreement or a confidence, from 0 to 1");
    const double agreement = options->agreement > 0 ? options->agreement : fitted->agreement;
    const ridge_exit_setting *setting = options->confidence > 0 ? NULL : ridge_setting_for(fitted, agreement);
    if (!setting && options->confidence == 0) {
        const double most = ridge_promised_agreement(fitted->settings[0].disagreements, fitted->n_held_out);
        return ridge_fail(err, RIDGE_INVALID,
                          "%s: its %zu held-out inputs vouch for an agreement of at most %g, not %g; ask for "
                          "less, or fit on more text",
                          name, fitted->n_held_out, floor(most * 1e4) / 1e4, agreement);
    }
    for (size_t i = 0; i < fitted->n_exits; i++)
        cascade->thresholds[i] = setting ? setting->thresholds[i] : options->confidence;
    return RIDGE_OK;
}

ridge_status ridge_cascade_create(ridge_cascade **out, const ridge_source *source,
                                  const ridge_cascade_options *options, ridge_error *err)
{
    RIDGE_TRY(ridge_check_version(options->version, "ridge_cascade_options", err));
    if (!source->fitted || !source->fitted->n_exits)
        return ridge_fail(err, RIDGE_INVALID, "%s has no exits for a cascade; 'ridge fit' makes them",
                          source->name);
    ridge_cascade cascade = {.config = &source->config, .fitted = source->fitted};
    RIDGE_TRY(choose_thresholds(&cascade, source->name, options, err));
    *out = malloc(sizeof cascade);
    if (!*out)
        return ridge_out_of_memory(err);
    **out = cascade;
    return RIDGE_OK;
}

void ridge_cascade_free(ridge_cascade *cascade)
{
    free(cascade);
}

/* The sequences that have not left yet, in their order. */
typedef struct {
    const ridge_cascade *cascade;
    ridge_sequence *sequences;
    size_t *places; /* in the caller's batch */
    size_t count;
    const ridge_exit *door; /* the one that is being offered */
    float *features, *rows; /* for each thread; for each sequence */
    float *logits;          /* this and the next are the caller's */
    size_t *layers;
} survivors;

static void answer(const survivors *left, size_t index, const float *logits, size_t layers)
{
    const size_t labels = left->cascade->config->info.output_width, place = left->places[index];
    memcpy(left->logits + place * labels, logits, labels * sizeof *logits);
    if (left->layers)
        left->layers[place] = layers;
}

static void score_exit(void *arg, size_t index, size_t thread)
{
    const survivors *left = arg;
    const ridge_sequence *sequence = &left->sequences[index];
    const ridge_model_info *info = &left->cascade->config->info;
    float units[RIDGE_EXIT_UNITS], *features = left->features + thread * RIDGE_EXIT_POOLS * info->width;
    ridge_exit_features(features, sequence->hidden, sequence->n_tokens, info->width);
    ridge_exit_apply(left->rows + index * info->output_width, units, left->door, features);
}

static void offer_exit(ridge_ctx *ctx, survivors *left, const ridge_exit *door, double threshold)
{
    const size_t labels = left->cascade->config->info.output_width;
    left->door = door;
    ridge_parallel_for(ctx, left->count, score_exit, left);
    size_t kept = 0;
    for (size_t i = 0; i < left->count; i++) {
        const ridge_sequence *sequence = &left->sequences[i];
        if (ridge_top_score(left->rows + i * labels, labels) > threshold) {
            answer(left, i, left->rows + i * labels, door->layers);
        } else {
            left->places[kept] = left->places[i];
            left->sequences[kept++] = *sequence;
        }
    }
    left->count = kept;
}

static ridge_status run_stages(ridge_session *session, survivors *left, ridge_error *err)
{
    const ridge_cascade *cascade = left->cascade;
    const ridge_model_info *info = &cascade->config->info;
    size_t done = 0;
    for (size_t i = 0; i < cascade->fitted->n_exits; i++) {
        const ridge_exit *door = &cascade->fitted->exits[i];
        if (cascade->thresholds[i] >= 1)
            continue;
        RIDGE_TRY(ridge_forward(session, NULL,
                                &(ridge_batch){left->sequences, left->count, done, door->layers}, err));
        offer_exit(session->pass.ctx, left, door, cascade->thresholds[i]);
        done = door->layers;
    }
    RIDGE_TRY(ridge_forward(session, left->rows, &(ridge_batch){left->sequences, left->count, done, 0}, err));
    for (size_t i = 0; i < left->count; i++)
        answer(left, i, left->rows + i * info->output_width, info->layers);
    return RIDGE_OK;
}

/* Runs the sequences from *next on, as many as make a group, and moves *next past them. */
static ridge_status run_group(ridge_session *session, survivors *left, size_t *next,
                              const ridge_sequence *sequences, size_t n_sequences, ridge_error *err)
{
    const size_t width = left->cascade->config->info.width;
    size_t tokens = 0;
    for (left->count = 0; *next < n_sequences && tokens < GROUP_TOKENS; ++*next) {
        left->places[left->count] = *next;
        left->sequences[left->count++] = sequences[*next];
        tokens += ridge_min(sequences[*next].n_tokens, session->context); /* a longer one is refused */
    }
    float *hidden = reallocarray(NULL, tokens + 1, width * sizeof *hidden);
    if (!hidden)
        return ridge_out_of_memory(err);
    for (size_t i = 0, row = 0; i < left->count; i++) {
        left->sequences[i].hidden = hidden + row * width;
        left->sequences[i].n_outputs = 1;
        row += ridge_min(left->sequences[i].n_tokens, session->context);
    }
    const ridge_status status = run_stages(session, left, err);
    free(hidden);
    return status;
}

ridge_status ridge_cascade_forward(ridge_session *session, float *logits, size_t *layers,
                                   const ridge_cascade *cascade, const ridge_sequence *sequences,
                                   size_t n_sequences, ridge_error *err)
{
    const ridge_model_info *info = &cascade->config->info;
    if (session->model->config != cascade->config)
        return ridge_fail(err, RIDGE_INVALID, "the cascade and the model are from different sources");
    if (session->dry_run)
        return ridge_fail(err, RIDGE_INVALID, "a cascade has no dry run: its work depends on its inputs");
    const size_t threads = ridge_ctx_threads(session->pass.ctx);
    survivors left = {.cascade = cascade,
                      .sequences = calloc(n_sequences + 1, sizeof *left.sequences),
                      .places = calloc(n_sequences + 1, sizeof *left.places),
                      .features = calloc(threads * info->width, RIDGE_EXIT_POOLS * sizeof(float)),
                      .rows = calloc(n_sequences + 1, info->output_width * sizeof(float)),
                      .logits = logits,
                      .layers = layers};
    ridge_status status =
        left.sequences && left.places && left.features && left.rows ? RIDGE_OK : ridge_out_of_memory(err);
    for (size_t next = 0; next < n_sequences && status == RIDGE_OK;)
        status = run_group(session, &left, &next, sequences, n_sequences, err);
    free(left.sequences);
    free(left.places);
    free(left.features);
    free(left.rows);
    return status;
}
