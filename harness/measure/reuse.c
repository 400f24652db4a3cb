#include "harness/measure/reuse.h"

#include "harness/report/summary.h"
#include "harness/tasks/intervals.h"
#include "kernels/core/common.h"
#include "models/encode/answers.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK 1024

typedef struct {
    run_crew cached, plain;
    ridge_encoder_answer answers[BLOCK];
    /* The block's hits, and the model's own answers to them. */
    ridge_encoder_input hits[BLOCK];
    ridge_encoder_answer own[BLOCK];
} audit;

void reuse_describe(json_t *about, const ridge_reuse_options *reuse)
{
    if (reuse->exact_bytes)
        result_set_count(about, "reuse_exact", reuse->exact_bytes);
    if (reuse->similar_bytes) {
        result_set_count(about, "reuse_similar", reuse->similar_bytes);
        result_set_number(about, "similarity",
                          reuse->similarity > 0 ? reuse->similarity : RIDGE_DEFAULT_SIMILARITY);
    }
}

void reuse_count(reuse_tally *tally, const ridge_encoder_answer *answer)
{
    tally->inputs++;
    tally->exact += answer->hit == RIDGE_HIT_EXACT;
    tally->similar += answer->hit == RIDGE_HIT_SIMILAR;
}

void reuse_print_tally(FILE *stream, const reuse_tally *tally)
{
    size_t hits = tally->exact + tally->similar;
    fprintf(stream, "reused: %zu of %zu answers (%.1f%%): %zu exact, %zu similar%s\n", hits, tally->inputs,
            100 * (double)hits / (double)ridge_max(tally->inputs, 1), tally->exact, tally->similar,
            tally->similar ? ", which may have changed; 'ridge eval' counts those that do" : "");
}

static bool differ(const ridge_encoder_answer *a, const ridge_encoder_answer *b, const ridge_model_info *info)
{
    const size_t width = info->output_width;
    if (info->kind != RIDGE_MODEL_CLASSIFIER || info->regression || width == 1)
        return memcmp(a->values, b->values, a->rows * width * sizeof *a->values) != 0;
    if (!info->multi_label)
        return ridge_argmax(a->values, width) != ridge_argmax(b->values, width);
    for (size_t i = 0; i < width; i++)
        if ((a->values[i] > 0) != (b->values[i] > 0))
            return true;
    return false;
}

static ridge_status audit_block(reuse_tally *tally, audit *a, const ridge_model_info *info,
                                const ridge_encoder_input *inputs, size_t count, ridge_error *err)
{
    RIDGE_TRY(ridge_encode(a->cached.encoder, a->answers, inputs, count, err));
    size_t n_hits = 0;
    for (size_t i = 0; i < count; i++) {
        reuse_count(tally, &a->answers[i]);
        if (a->answers[i].hit != RIDGE_HIT_NONE) {
            a->hits[n_hits] = inputs[i];
            a->answers[n_hits++] = a->answers[i];
        }
    }
    RIDGE_TRY(ridge_encode(a->plain.encoder, a->own, a->hits, n_hits, err));
    for (size_t i = 0; i < n_hits; i++)
        tally->changed += differ(&a->answers[i], &a->own[i], info);
    return RIDGE_OK;
}

static ridge_status audit_task(reuse_tally *tally, audit *a, const quality_task *task,
                               const task_runner *runner, ridge_error *err)
{
    crew_config config = *runner->config;
    RIDGE_TRY(crew_open(&a->cached, runner->engine, runner->model, task_tokenizer(task), &config, err));
    config.encoder.reuse = (ridge_reuse_options){0};
    RIDGE_TRY(crew_open(&a->plain, runner->engine, runner->model, task_tokenizer(task), &config, err));
    size_t count;
    const ridge_encoder_input *inputs = task_inputs(&count, task);
    for (size_t done = 0; done < count; done += BLOCK)
        RIDGE_TRY(audit_block(tally, a, ridge_model_get_info(runner->model), inputs + done,
                              ridge_min(BLOCK, count - done), err));
    return RIDGE_OK;
}

ridge_status reuse_measure(reuse_tally *out, const quality_task *task, const task_runner *runner,
                           ridge_error *err)
{
    *out = (reuse_tally){0};
    audit *a = calloc(1, sizeof *a);
    if (!a)
        return ridge_out_of_memory(err);
    ridge_status status = audit_task(out, a, task, runner, err);
    crew_close(&a->cached);
    crew_close(&a->plain);
    free(a);
    return status;
}

void reuse_add_rows(run_result *result, json_t *about, const quality_task *task, const reuse_tally *tally)
{
    const struct {
        const char *metric;
        size_t count;
    } shares[] = {{"reuse_hit_rate", tally->exact + tally->similar},
                  {"reuse_exact_rate", tally->exact},
                  {"reuse_similar_rate", tally->similar},
                  {"reuse_changed_rate", tally->changed}};
    for (size_t i = 0; i < RIDGE_COUNT(shares); i++) {
        json_t *row = result_add_estimate(result, about, shares[i].metric, "",
                                          interval_share(shares[i].count, tally->inputs));
        result_set_text(row, "task", task_get_info(task)->name);
        result_set_count(row, "n", tally->inputs);
        result_set_count(row, "count", shares[i].count);
    }
}

static double count_of(const run_result *result, size_t index, const char *metric)
{
    return result_get_number(summary_row(result, index, metric), "count");
}

void reuse_print_cases(FILE *stream, const run_result *result)
{
    for (size_t i = 0; i < summary_cases(result); i++) {
        const json_t *hits = summary_row(result, i, "reuse_hit_rate");
        if (hits)
            fprintf(stream,
                    "%s reused %.0f of %.0f answers (%.1f%%): %.0f exact, %.0f similar. That changed %.0f.\n",
                    summary_label(result, i).text, result_get_number(hits, "count"),
                    result_get_number(hits, "n"), 100 * result_get_number(hits, "value"),
                    count_of(result, i, "reuse_exact_rate"), count_of(result, i, "reuse_similar_rate"),
                    count_of(result, i, "reuse_changed_rate"));
    }
}
