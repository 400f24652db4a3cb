/* Fitting a head on the mean of an encoder's last states. */
#include "harness/fit/fit.h"

#include "harness/fit/curve.h"
#include "harness/fit/logistic.h"
#include "kernels/core/common.h"
#include "models/encode/answers.h"

#include <stdlib.h>
#include <string.h>

/* As --pool mean joins logits, which for a linear head comes to the same. */
static void join_chunks(float *joined, const feature_set *features, size_t texts, size_t width)
{
    for (size_t first = 0, end = 0; first < features->count && features->rows[first].text < texts;
         first = end, joined += width) {
        size_t tokens = 0;
        for (; end < features->count && features->rows[end].text == features->rows[first].text; end++)
            tokens += features->rows[end].chunk.n_tokens;
        for (size_t row = first; row < end; row++) {
            const float share = (float)features->rows[row].chunk.n_tokens / (float)tokens;
            for (size_t i = 0; i < width; i++)
                joined[i] += share * features->outputs[row * width + i];
        }
    }
}

static ridge_status report(const fit_run *run, const float *logits, double penalty, ridge_error *err)
{
    const corpus *data = &run->texts.data;
    uint32_t *truth = calloc(data->count, 2 * sizeof *truth);
    if (!truth)
        return ridge_out_of_memory(err);
    uint32_t *decided = truth + data->count;
    decision_set set = {truth, decided, .labels = data->labels.count};
    for (size_t i = 0; i < data->count; i++) {
        if (!run->held_out[i])
            continue;
        truth[set.count] = data->rows[i].label_index;
        decided[set.count++] = (uint32_t)ridge_argmax(logits + i * set.labels, set.labels);
    }
    json_t *f1;
    const ridge_status status = curve_add_f1(&f1, run->job, run->about, &set, err);
    free(truth);
    RIDGE_TRY(status);
    result_add_value(run->job->result, run->about, "head_penalty", "", penalty);
    fprintf(run->job->out,
            "Head: %zu labels, fitted on %zu texts with a penalty of %.2g.\n"
            "Macro F1 was %.4f [%.4f, %.4f] on the %zu of them that were held out to choose it.\n\n",
            set.labels, data->count, penalty, result_get_number(f1, "value"), result_get_number(f1, "low"),
            result_get_number(f1, "high"), set.count);
    return RIDGE_OK;
}

static ridge_status train(fit_run *run, ridge_error *err)
{
    const corpus *data = &run->texts.data;
    const size_t width = run->config.info.width, classes = data->labels.count;
    float *joined = calloc(data->count, width * sizeof *joined);
    float *targets = calloc(data->count, classes * sizeof *targets);
    float *logits = calloc(data->count, classes * sizeof *logits);
    ridge_status status = joined && targets && logits ? RIDGE_OK : ridge_out_of_memory(err);
    double penalty = 0;
    if (status == RIDGE_OK) {
        join_chunks(joined, &run->features, data->count, width);
        for (size_t i = 0; i < data->count; i++)
            targets[i * classes + data->rows[i].label_index] = 1;
        const training_set set = {data->count, width, classes, joined, targets, run->held_out};
        status = logistic_fit(&run->fitted->head, logits, &penalty, run->engine.ctx, &set, err);
    }
    if (status == RIDGE_OK)
        status = report(run, logits, penalty, err);
    free(joined);
    free(targets);
    free(logits);
    return status;
}

ridge_status fit_head(fit_run *run, ridge_error *err)
{
    const name_list *labels = &run->texts.data.labels;
    ridge_fitted *fitted = run->fitted;
    feature_set *features = &run->features;
    RIDGE_TRY(train(run, err));
    fitted->labels = calloc(labels->count, sizeof *fitted->labels);
    for (size_t i = 0; i < labels->count; i++)
        if (!fitted->labels || !(fitted->labels[i] = strdup(labels->names[i])))
            return ridge_out_of_memory(err);

    float *logits = calloc(features->count, labels->count * sizeof *logits);
    if (!logits)
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < features->count; i++)
        ridge_readout_apply(logits + i * labels->count, &fitted->head,
                            features->outputs + i * fitted->head.inputs);
    free(features->outputs);
    features->outputs = logits;
    const ridge_fitted head_alone = {.base = fitted->base, .labels = fitted->labels, .head = fitted->head};
    RIDGE_TRY(ridge_fitted_attach(&run->config, &head_alone, run->job->options->output, err));
    run->config.fitted_head = &fitted->head;
    return RIDGE_OK;
}
