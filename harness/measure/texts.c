#include "harness/measure/texts.h"

#include "kernels/core/common.h"

#include <ridge/clock.h>

#include <assert.h>
#include <stdlib.h>

#define ENOUGH_TOKENS 2048
#define ENOUGH_INPUTS 8
#define LEAST_SAMPLE_SECONDS 0.1

static size_t tokens_of(const ridge_encoder_input *input)
{
    return input->text->count + (input->pair ? input->pair->count : 0);
}

ridge_status texts_choose(text_trial *trial, const ridge_encoder_input *all, size_t count, size_t least,
                          ridge_error *err)
{
    size_t tokens = 1;
    for (size_t i = 0; i < count; i++)
        tokens += tokens_of(&all[i]);
    least = ridge_max(least, ENOUGH_INPUTS);
    trial->count = ridge_min(count, ridge_max(least, ridge_div_up(count * ENOUGH_TOKENS, tokens)));
    assert(trial->count > 0);
    trial->inputs = calloc(trial->count, sizeof *trial->inputs);
    trial->answers = calloc(trial->count, sizeof *trial->answers);
    if (!trial->inputs || !trial->answers)
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < trial->count; i++) {
        trial->inputs[i] = all[i * count / trial->count];
        trial->tokens += tokens_of(&trial->inputs[i]);
    }
    return RIDGE_OK;
}

static ridge_status run_through(text_trial *trial, ridge_error *err)
{
    /* Or a cache would answer every run but the first. */
    ridge_encoder_forget(trial->crew.encoder);
    return ridge_encode(trial->crew.encoder, trial->answers, trial->inputs, trial->count, err);
}

ridge_status texts_warm_up(text_trial *trial, size_t repetitions, ridge_error *err)
{
    trial->seconds = calloc(repetitions, sizeof *trial->seconds);
    if (!trial->seconds)
        return ridge_out_of_memory(err);
    engine_enter(trial->crew.engine);
    return run_through(trial, err);
}

ridge_status texts_repeat(text_trial *trial, ridge_error *err)
{
    engine_enter(trial->crew.engine);
    double began = ridge_now(), elapsed = 0;
    size_t runs = 0;
    for (; elapsed < LEAST_SAMPLE_SECONDS; runs++) {
        RIDGE_TRY(run_through(trial, err));
        elapsed = ridge_now() - began;
    }
    trial->seconds[trial->n_samples++] = elapsed / (double)runs;
    return RIDGE_OK;
}

ridge_status texts_add_rows(run_result *result, json_t *about, const text_trial *trial, const char *task,
                            ridge_error *err)
{
    const struct {
        const char *metric, *unit;
        size_t work;
    } rates[] = {{"task_items_s", "items/s", trial->count}, {"task_tok_s", "tok/s", trial->tokens}};
    double *values = calloc(trial->n_samples, sizeof *values);
    if (!values)
        return ridge_out_of_memory(err);
    size_t chunks = 0;
    for (size_t i = 0; i < trial->count; i++)
        chunks += trial->answers[i].chunks;
    for (size_t r = 0; r < RIDGE_COUNT(rates); r++) {
        for (size_t i = 0; i < trial->n_samples; i++)
            values[i] = (double)rates[r].work / trial->seconds[i];
        json_t *row =
            result_add_samples(result, about, rates[r].metric, rates[r].unit, values, trial->n_samples);
        result_set_text(row, "task", task);
        result_set_count(row, "items", trial->count);
        result_set_count(row, "tokens", trial->tokens);
        result_set_count(row, "chunks", chunks);
    }
    free(values);
    return RIDGE_OK;
}

void texts_close(text_trial *trial)
{
    crew_close(&trial->crew);
    free(trial->inputs);
    free(trial->answers);
    free(trial->seconds);
    *trial = (text_trial){0};
}
