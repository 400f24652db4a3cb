#include "harness/tasks/kind.h"

#include "kernels/core/common.h"
#include "models/io/file.h"
#include "models/io/sha256.h"

#include <stdlib.h>
#include <strings.h>

static const task_kind *const kinds[] = {
#define TASK(name) &task_##name,
#include "harness/tasks/tasks.def"
#undef TASK
};

const char *task_name(size_t index)
{
    return index < RIDGE_COUNT(kinds) ? kinds[index]->name : NULL;
}

const char *task_summary(size_t index)
{
    return index < RIDGE_COUNT(kinds) ? kinds[index]->summary : NULL;
}

static ridge_status find_kind(const task_kind **out, const char *name, ridge_error *err)
{
    char names[256] = "";
    for (size_t i = 0; i < RIDGE_COUNT(kinds); i++) {
        *out = kinds[i];
        if (strcasecmp(kinds[i]->name, name) == 0)
            return RIDGE_OK;
        ridge_list_append(names, sizeof names, kinds[i]->name);
    }
    return ridge_fail(err, RIDGE_NOT_FOUND, "unknown task '%s'; the tasks are %s", name, names);
}

/* The task that applies the same protocol to one's own file. */
static const char *own_data_task(const task_kind *kind)
{
    for (size_t i = 0; i < RIDGE_COUNT(kinds); i++)
        if (kinds[i]->protocol == kind->protocol && !kinds[i]->data)
            return kinds[i]->name;
    return "another task";
}

static ridge_status check_options(const task_kind *kind, const task_options *options, ridge_error *err)
{
    bool columns = options->text_column || options->label_column || options->no_header;
    if (kind->data && (options->data || options->encoding || columns))
        return ridge_fail(err, RIDGE_INVALID,
                          "the task %s has its own data; --data and the options for reading it go with %s",
                          kind->name, own_data_task(kind));
    if (!kind->data && !options->data)
        return ridge_fail(err, RIDGE_INVALID, "the task %s needs --data FILE", kind->name);
    if (columns && !kind->protocol->reads_table)
        return ridge_fail(err, RIDGE_INVALID, "the task %s reads plain text, which has no columns or header",
                          kind->name);
    return RIDGE_OK;
}

static ridge_status check_subject(const task_kind *kind, const task_subject *subject, ridge_error *err)
{
    static const char *const words[] = {
        [RIDGE_MODEL_DECODER] = "a decoder",
        [RIDGE_MODEL_ENCODER] = "a bare encoder",
        [RIDGE_MODEL_CLASSIFIER] = "a sequence classifier",
        [RIDGE_MODEL_TAGGER] = "a token classifier",
    };
    if (subject->info->random_weights)
        return ridge_fail(err, RIDGE_INVALID, "%s has random weights, so it has no quality to measure",
                          subject->name);
    if (subject->info->kind != kind->protocol->model_kind)
        return ridge_fail(err, RIDGE_INVALID, "the task %s needs %s, and %s is %s", kind->name,
                          words[kind->protocol->model_kind], subject->name, words[subject->info->kind]);
    return RIDGE_OK;
}

static ridge_status read_data(data_text *text, quality_task *task, ridge_error *err)
{
    const task_options *options = &task->options;
    const dataset *data = task->kind->data;
    char *bytes;
    size_t size;
    if (data) {
        const char *folder = options->data_dir ? options->data_dir : ridge_getenv("RIDGE_DATA_DIR");
        RIDGE_TRY(dataset_read(&bytes, &size, task->path, data, folder, options->progress, err));
        task->info.credit = data->credit;
    } else {
        RIDGE_TRY(ridge_path(task->path, err, "%s", options->data));
        RIDGE_TRY(ridge_file_read(&bytes, &size, task->path, DATA_MAX_BYTES, err));
    }
    ridge_sha256(task->info.sha256, bytes, size);
    ridge_status status = text_decode(text, &task->notes, bytes, size, task->path, options->encoding, err);
    free(bytes);
    return status;
}

static ridge_status prepare(quality_task *task, const data_text *text, ridge_error *err)
{
    const task_options *options = &task->options;
    RIDGE_TRY(ridge_tokenizer_open(&task->tokenizer, options->model.name, options->progress, err));
    if (options->reference.name)
        RIDGE_TRY(ridge_tokenizer_open(&task->reference_tokenizer, options->reference.name, options->progress,
                                       err));
    task->state = calloc(1, task->kind->protocol->state_bytes);
    if (!task->state)
        return ridge_out_of_memory(err);
    RIDGE_TRY(task->kind->protocol->prepare(task, text, err));

    task->info.name = task->kind->name;
    task->info.data = task->path;
    for (size_t i = 0; i < task->notes.count; i++)
        task->info.notes[task->info.n_notes++] = task->notes.lines[i];
    return RIDGE_OK;
}

ridge_status task_open(quality_task **out, const task_options *options, ridge_error *err)
{
    *out = NULL;
    const task_kind *kind;
    RIDGE_TRY(find_kind(&kind, options->name, err));
    RIDGE_TRY(check_options(kind, options, err));
    RIDGE_TRY(check_subject(kind, &options->model, err));
    if (options->reference.name)
        RIDGE_TRY(check_subject(kind, &options->reference, err));

    quality_task *task = calloc(1, sizeof *task);
    if (!task)
        return ridge_out_of_memory(err);
    task->kind = kind;
    task->options = *options;
    data_text text = {0};
    ridge_status status = read_data(&text, task, err);
    if (status == RIDGE_OK)
        status = prepare(task, &text, err);
    free(text.chars);
    if (status == RIDGE_OK)
        *out = task;
    else
        task_free(task);
    return status;
}

void task_free(quality_task *task)
{
    if (!task)
        return;
    if (task->state)
        task->kind->protocol->release(task->state);
    free(task->state);
    ridge_tokenizer_free(task->tokenizer);
    ridge_tokenizer_free(task->reference_tokenizer);
    free(task);
}

const task_info *task_get_info(const quality_task *task)
{
    return &task->info;
}

static bool is_reference(const task_runner *runner, const task_runner *reference)
{
    return reference && runner->ctx == reference->ctx && runner->model == reference->model;
}

/* Buffers are sized by the infos that the task was opened with. */
static bool runs_subject(const task_runner *runner, const task_subject *subject)
{
    const ridge_model_info *info = ridge_model_get_info(runner->model);
    return info->kind == subject->info->kind && info->output_width == subject->info->output_width;
}

ridge_status task_score(task_scores *scores, task_scores *reference_scores, const quality_task *task,
                        const task_runner *candidates, size_t count, const task_runner *reference,
                        ridge_error *err)
{
    bool expected = !reference || runs_subject(reference, &task->options.model);
    for (size_t i = 0; i < count; i++)
        expected = expected && runs_subject(&candidates[i], &task->options.model);
    if (!expected)
        return ridge_fail(err, RIDGE_INVALID, "the task %s was opened for another model", task->kind->name);

    task_runner *runners = calloc(count + 1, sizeof *runners);
    task_scores *results = calloc(count + 1, sizeof *results);
    ridge_status status = runners && results ? RIDGE_OK : ridge_out_of_memory(err);
    size_t n = 0;
    if (status == RIDGE_OK) {
        if (reference)
            runners[n++] = *reference;
        for (size_t i = 0; i < count; i++)
            if (!is_reference(&candidates[i], reference))
                runners[n++] = candidates[i];
        if (n > 0)
            status = task->kind->protocol->score(results, task, runners, n, reference != NULL, err);
    }
    if (status == RIDGE_OK) {
        for (size_t i = 0, next = reference ? 1 : 0; i < count; i++)
            scores[i] = results[is_reference(&candidates[i], reference) ? 0 : next++];
        if (reference && reference_scores)
            *reference_scores = results[0];
    }
    free(runners);
    free(results);
    return status;
}

size_t task_take(quality_task *task, const char *unit, size_t available)
{
    task->info.unit = unit;
    task->info.available = available;
    task->info.used = task->options.limit ? ridge_min(task->options.limit, available) : available;
    return task->info.used;
}

ridge_status task_check_tokens(const ridge_tokens *tokens, const task_subject *subject, ridge_error *err)
{
    for (size_t i = 0; i < tokens->count; i++)
        if ((size_t)tokens->ids[i] >= subject->info->vocab)
            return ridge_fail(err, RIDGE_INVALID,
                              "the tokenizer of %s gives token %d, but the model has only %zu embeddings",
                              subject->name, tokens->ids[i], subject->info->vocab);
    return RIDGE_OK;
}

void task_progress(const quality_task *task, size_t done, size_t total)
{
    const ridge_progress *progress = task->options.progress;
    if (progress && progress->update)
        progress->update(progress->user, task->kind->name, done, total);
}
