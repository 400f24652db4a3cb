#include "harness/fit/texts.h"

#include "harness/measure/quality.h"
#include "harness/tasks/labels.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

static ridge_status tokenize_row(text_set *texts, size_t index, const ridge_cutter *cutter, ridge_error *err)
{
    const corpus_row *row = &texts->data.rows[index];
    ridge_tokens *tokens = &texts->tokens[2 * index];
    texts->inputs[index] = (ridge_encoder_input){tokens, row->pair ? tokens + 1 : NULL};
    RIDGE_TRY(ridge_tokenize(tokens, cutter->tokenizer, row->text, strlen(row->text), false, err));
    if (row->pair)
        RIDGE_TRY(ridge_tokenize(tokens + 1, cutter->tokenizer, row->pair, strlen(row->pair), false, err));
    return ridge_encoder_check(cutter->info, cutter->tokenizer, cutter->options, &texts->inputs[index], err);
}

static void describe(run_result *result, const corpus *data, const char *task)
{
    json_t *record = json_object();
    result_set_text(record, "name", task ? task : "classify");
    result_set_text(record, "data", data->path);
    result_set_text(record, "data_sha256", data->sha256);
    result_set_text(record, "credit", data->credit);
    result_set_text(record, "split", data->split);
    result_set_text(record, "unit", "items");
    result_set_count(record, "used", data->count);
    result_set_count(record, "available", data->available);
    json_object_set_new(result->root, "task", record);
}

ridge_status text_set_read(text_set *out, const run_job *job, const char *split, corpus_form form,
                           const ridge_cutter *cutter, ridge_error *err)
{
    *out = (text_set){0};
    RIDGE_TRY(ridge_encoder_check(cutter->info, cutter->tokenizer, cutter->options, NULL, err));
    task_options options = quality_task_options(job);
    if (!options.split && !options.data)
        options.split = split;
    task_notes notes = {0};
    RIDGE_TRY(corpus_read(&out->data, &notes, &options, form, err));
    for (size_t i = 0; i < notes.count; i++)
        result_warn(job->result, "%s", notes.lines[i]);
    describe(job->result, &out->data, options.name);

    out->inputs = calloc(out->data.count, sizeof *out->inputs);
    out->tokens = calloc(out->data.count, 2 * sizeof *out->tokens);
    if (!out->inputs || !out->tokens)
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < out->data.count; i++) {
        const corpus_row *row = &out->data.rows[i];
        ridge_error why;
        const ridge_status status = tokenize_row(out, i, cutter, &why);
        if (status != RIDGE_OK)
            return ridge_fail(err, status, "%s, line %zu: %s", row->path, row->line, why.message);
    }
    return RIDGE_OK;
}

void text_set_release(text_set *texts)
{
    for (size_t i = 0; texts->tokens && i < 2 * texts->data.count; i++)
        ridge_tokens_release(&texts->tokens[i]);
    for (size_t i = 0; i < texts->n_splices; i++)
        ridge_tokens_release(&texts->splices[i]);
    free(texts->splices);
    free(texts->tokens);
    free(texts->inputs);
    corpus_release(&texts->data);
}

static bool match_labels(uint32_t *out, const corpus *data, const ridge_model_info *model)
{
    if (data->split)
        return labels_align(out, model, data->labels.names, data->labels.count) != LABEL_UNKNOWN;
    for (size_t i = 0; i < data->labels.count; i++)
        if (label_find(&out[i], model, data->labels.names[i]) == LABEL_UNKNOWN)
            return false;
    return true;
}

ridge_status text_set_truth(uint32_t **out, const text_set *texts, const ridge_model_info *model,
                            run_result *result, ridge_error *err)
{
    const corpus *data = &texts->data;
    *out = NULL;
    if (!data->labels.count)
        return RIDGE_OK;
    uint32_t *truth = calloc(data->count + data->labels.count, sizeof *truth);
    if (!truth)
        return ridge_out_of_memory(err);
    uint32_t *labels = truth + data->count;
    if (!match_labels(labels, data, model)) {
        char known[256];
        labels_describe(known, sizeof known, model);
        result_warn(result, "no F1: the labels of %s are not the model's (%s)", data->path, known);
        free(truth);
        return RIDGE_OK;
    }
    for (size_t i = 0; i < data->count; i++)
        truth[i] = labels[data->rows[i].label_index];
    *out = truth;
    return RIDGE_OK;
}
