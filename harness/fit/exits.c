/* Fitting exits to predict the full model's answer. */
#include "harness/fit/fit.h"

#include "harness/fit/curve.h"
#include "harness/fit/network.h"
#include "harness/fit/thresholds.h"
#include "kernels/core/common.h"
#include "models/encode/answers.h"

#include <math.h>
#include <stdlib.h>

/* A fine-tuned model's scores are nearly all 0 or 1. Softened, they also tell how easy each input is. */
#define TEMPERATURE 2.0

void fit_place_exits(ridge_fitted *fitted, const ridge_config *config)
{
    /* Where the last layer runs for the first token alone, leaving just before it saves next to nothing. */
    const size_t layers = config->info.layers;
    const bool narrows = config->info.kind == RIDGE_MODEL_CLASSIFIER && !config->mean_pooling;
    const size_t places = layers - 1 - (narrows && layers > 2);
    fitted->n_exits = ridge_min(places, RIDGE_MAX_EXITS);
    for (size_t i = 0; i < fitted->n_exits; i++)
        fitted->exits[i].layers = (i + 1) * (places + 1) / (fitted->n_exits + 1);
}

typedef struct {
    fit_run *run;
    size_t labels;
    float *targets;
    float *logits; /* [exits, rows, labels] */
    ridge_error failures[RIDGE_MAX_EXITS];
    bool *held_out; /* for each row of features */
    exit_trial *trials;
    size_t n_trials;
} lesson;

static void prepare(lesson *l)
{
    const feature_set *features = &l->run->features;
    const ridge_fitted *fitted = l->run->fitted;
    const ridge_config *config = &l->run->config;
    for (size_t row = 0; row < features->count; row++) {
        const float *logits = features->outputs + row * l->labels;
        const double log_sum = logistic_log_sum(logits, l->labels, 1 / TEMPERATURE);
        for (size_t i = 0; i < l->labels; i++)
            l->targets[row * l->labels + i] = (float)exp(logits[i] / TEMPERATURE - log_sum);
        const size_t text = features->rows[row].text;
        l->held_out[row] = text < l->run->texts.data.count && l->run->held_out[text];
        if (!l->held_out[row])
            continue;
        exit_trial *trial = &l->trials[l->n_trials++];
        trial->row = row;
        trial->answers[fitted->n_exits] = (uint32_t)ridge_argmax(logits, l->labels);
        for (size_t e = 0; e <= fitted->n_exits; e++)
            trial->costs[e] = ridge_cascade_cost(config, features->rows[row].chunk.n_tokens,
                                                 curve_layers(config, fitted, e));
    }
}

/* The scale of the logits at which their scores best tell the chance of agreeing. */
static double calibrate(const lesson *l, const float *all_logits)
{
    double best = 1, least = INFINITY;
    for (int step = -32; step <= 80; step++) {
        const double scale = exp2(step / 16.0);
        double loss = 0;
        for (const exit_trial *trial = l->trials; trial < l->trials + l->n_trials; trial++) {
            const float *logits = all_logits + trial->row * l->labels;
            loss += logistic_log_sum(logits, l->labels, scale) -
                    scale * logits[trial->answers[l->run->fitted->n_exits]];
        }
        best = loss < least ? scale : best;
        least = fmin(least, loss);
    }
    return best;
}

/* A task for each exit. */
static void teach(void *arg, size_t index, size_t thread)
{
    (void)thread;
    lesson *l = arg;
    const feature_set *features = &l->run->features;
    ridge_exit *door = &l->run->fitted->exits[index];
    ridge_readout *readout = &door->readout;
    float *all_logits = l->logits + index * features->count * l->labels;
    const training_set data = {features->count, RIDGE_EXIT_POOLS * l->run->config.info.width,
                               l->labels,       features->exits[index],
                               l->targets,      l->held_out};
    if (network_fit(door, all_logits, &data, l->run->job->options->seed, &l->failures[index]) != RIDGE_OK)
        return;
    const float scale = (float)calibrate(l, all_logits);
    for (size_t i = 0; i < readout->outputs * (readout->inputs + 1); i++)
        readout->weights[i] *= scale;
    for (exit_trial *trial = l->trials; trial < l->trials + l->n_trials; trial++) {
        float *logits = all_logits + trial->row * l->labels;
        for (size_t i = 0; i < l->labels; i++)
            logits[i] *= scale;
        trial->scores[index] = ridge_top_score(logits, l->labels);
        trial->answers[index] = (uint32_t)ridge_argmax(logits, l->labels);
    }
}

static void report(const lesson *l)
{
    const fit_run *run = l->run;
    const ridge_fitted *fitted = run->fitted;
    if (!ridge_setting_for(fitted, fitted->agreement))
        result_warn(
            run->job->result,
            "%zu held-out inputs cannot vouch for an agreement of %g: fit on more text, or run with a "
            "lower --agreement",
            l->n_trials, fitted->agreement);
    real_list agreements = curve_agreements(fitted);
    for (size_t i = 0; i < agreements.count; i++) {
        const double *thresholds = ridge_setting_for(fitted, agreements.items[i])->thresholds;
        curve_point point = {.options.agreement = agreements.items[i]};
        for (const exit_trial *trial = l->trials; trial < l->trials + l->n_trials; trial++) {
            const size_t stage = thresholds_stage(trial, thresholds, 0, fitted->n_exits);
            curve_count(&point, &run->config, fitted, run->features.rows[trial->row].chunk.n_tokens, stage,
                        trial->answers[stage] == trial->answers[fitted->n_exits]);
        }
        json_decref(curve_add_point(run->job->result, run->about, &point, &run->config, fitted));
    }
    fprintf(run->job->out, "Exits: fitted on %zu inputs, with thresholds set on %zu others.\n",
            run->features.count - l->n_trials, l->n_trials);
    curve_print(run->job->out, run->job->result);
    fputc('\n', run->job->out);
}

ridge_status fit_exits(fit_run *run, ridge_error *err)
{
    const size_t rows = run->features.count, labels = run->config.info.output_width;
    lesson l = {.run = run,
                .labels = labels,
                .targets = calloc(rows, labels * sizeof(float)),
                .logits = calloc(rows, run->fitted->n_exits * labels * sizeof(float)),
                .held_out = calloc(rows, sizeof(bool)),
                .trials = calloc(rows, sizeof(exit_trial))};
    ridge_status status =
        l.targets && l.logits && l.held_out && l.trials ? RIDGE_OK : ridge_out_of_memory(err);
    if (status == RIDGE_OK) {
        prepare(&l);
        ridge_parallel_for(run->engine.ctx, run->fitted->n_exits, teach, &l);
    }
    for (size_t i = 0; i < run->fitted->n_exits; i++)
        if (l.failures[i].status != RIDGE_OK)
            status = ridge_fail(err, l.failures[i].status, "%s", l.failures[i].message);
    if (status == RIDGE_OK)
        status = thresholds_choose(run->fitted, l.trials, l.n_trials, err);
    if (status == RIDGE_OK)
        report(&l);
    free(l.targets);
    free(l.logits);
    free(l.held_out);
    free(l.trials);
    return status;
}
