#include "harness/tasks/windows.h"

#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    CHUNK = 512,
    STRIDED_WINDOW = 1024,
    MIN_WINDOW = 4
};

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

static ridge_status choose_protocol(windowed_text *out, const task_options *options, ridge_error *err)
{
    out->strided = options->protocol && strcasecmp(options->protocol, "strided") == 0;
    if (options->protocol && !out->strided && strcasecmp(options->protocol, "llama.cpp") != 0)
        return ridge_fail(err, RIDGE_INVALID, "unknown --protocol '%s'; the protocols are llama.cpp, strided",
                          options->protocol);
    if (options->stride && !out->strided)
        return ridge_fail(err, RIDGE_INVALID, "--stride goes with --protocol strided");
    return RIDGE_OK;
}

static ridge_status choose_length(windowed_text *out, quality_task *task, ridge_error *err)
{
    const task_options *options = &task->options;
    const task_subject *model = &options->model, *reference = &options->reference, *shortest = model;
    if (reference->name) {
        if (reference->info->output_width != model->info->output_width ||
            !same_vocabulary(task->sides[0].tokenizer, task->sides[1].tokenizer))
            return ridge_fail(
                err, RIDGE_INVALID,
                "the reference %s has another vocabulary than %s, so their predictions cannot be compared",
                reference->name, model->name);
        if (reference->info->context < model->info->context)
            shortest = reference;
    }
    size_t usual = out->strided ? STRIDED_WINDOW : CHUNK, context = shortest->info->context;
    out->length = options->window ? options->window : ridge_min(usual, context);
    if (context < ridge_max(out->length, MIN_WINDOW))
        return ridge_fail(err, RIDGE_INVALID, "%s has a context of %zu tokens, too short for a window of %zu",
                          shortest->name, context, ridge_max(out->length, MIN_WINDOW));
    if (out->length < MIN_WINDOW)
        return ridge_fail(err, RIDGE_INVALID, "--window is at least %d", MIN_WINDOW);
    if (!options->window && out->length < usual)
        task_note(
            &task->notes,
            "%s have %zu tokens, the context of %s, so the perplexity is not comparable with one at %zu",
            out->strided ? "windows" : "chunks", out->length, shortest->name, usual);

    out->stride = out->strided ? out->length / 2 : out->length;
    if (options->stride)
        out->stride = options->stride;
    if (out->stride > out->length)
        return ridge_fail(err, RIDGE_INVALID, "--stride %zu would skip text between windows of %zu tokens",
                          out->stride, out->length);
    return RIDGE_OK;
}

/* WikiText as Hugging Face's guide has it: a row is a line with its newline, or nothing if the line is blank,
 * and rows are joined by two newlines. The caller frees the result; NULL if memory ran out. */
static char *join_rows(const data_text *text)
{
    char *joined = calloc(3 * text->length + 1, 1), *end = joined;
    for (const char *line = text->chars; joined && *line;) {
        size_t length = strcspn(line, "\n");
        bool blank = strspn(line, " \t") == length;
        length += line[length] == '\n';
        if (line > text->chars)
            end = mempcpy(end, "\n\n", 2);
        if (!blank)
            end = mempcpy(end, line, length);
        line += length;
    }
    return joined;
}

static ridge_status tokenize(windowed_text *out, const quality_task *task, const data_text *text,
                             ridge_error *err)
{
    const char *chars = text->chars;
    size_t length = text->length - (!out->strided && chars[text->length - 1] == '\n');
    char *joined = NULL;
    if (out->strided && task->kind->data) {
        chars = joined = join_rows(text);
        if (!joined)
            return ridge_out_of_memory(err);
        length = strlen(joined);
    }
    ridge_error cause;
    ridge_status status =
        ridge_tokenize(&out->tokens, task->sides[0].tokenizer, chars, length, !out->strided, &cause);
    free(joined);
    if (status != RIDGE_OK)
        return ridge_fail(err, status, "%s: %s", task->path, cause.message);
    return task_check_tokens(&out->tokens, &task->options.model, err);
}

static ridge_status take_chunks(windowed_text *out, quality_task *task, ridge_error *err)
{
    if (out->tokens.count < out->length)
        return ridge_fail(err, RIDGE_INVALID, "%s has %zu tokens, and perplexity needs a chunk of %zu",
                          task->path, out->tokens.count, out->length);
    RIDGE_TRY(task_take(&out->count, task, "chunks", out->tokens.count / out->length, err));
    out->chosen = task->chosen;
    if (out->count == 1)
        task_note(&task->notes, "one chunk gives no interval; that takes two, or %zu tokens",
                  2 * out->length);
    int32_t bos = ridge_tokenizer_first_special(task->sides[0].tokenizer);
    for (size_t chunk = 0; bos >= 0 && chunk < out->count; chunk++)
        out->tokens.ids[out->chosen[chunk] * out->length] = bos;
    return RIDGE_OK;
}

static ridge_status take_strides(windowed_text *out, quality_task *task, ridge_error *err)
{
    size_t tokens = out->tokens.count;
    if (tokens < 2)
        return ridge_fail(err, RIDGE_INVALID, "%s has under two tokens, so none can be predicted",
                          task->path);
    size_t windows = 1 + ridge_div_up(tokens - ridge_min(tokens, out->length), out->stride);
    if (windows_at(out, windows - 1).scored == 0) /* it holds one token, which nothing predicts */
        windows--;
    RIDGE_TRY(task_take(&out->count, task, "windows", windows, err));
    out->chosen = task->chosen;
    if (out->count == 1)
        task_note(&task->notes, "one window gives no interval; that takes two");
    return RIDGE_OK;
}

ridge_status windows_cut(windowed_text *out, quality_task *task, const data_text *text, ridge_error *err)
{
    RIDGE_TRY(choose_protocol(out, &task->options, err));
    RIDGE_TRY(choose_length(out, task, err));
    if (text->had_cr)
        task_note(&task->notes, "%s has CRLF or CR line ends, which were read as LF", task->path);
    RIDGE_TRY(tokenize(out, task, text, err));
    task->info.protocol = out->strided ? "strided" : "llama.cpp";
    task->info.tokens = out->tokens.count;
    task->info.window = task->info.cached_tokens = out->length;
    task->info.stride = out->stride;
    return out->strided ? take_strides(out, task, err) : take_chunks(out, task, err);
}

text_window windows_at(const windowed_text *text, size_t index)
{
    if (text->chosen)
        index = text->chosen[index];
    size_t start = index * text->stride, length = ridge_min(text->length, text->tokens.count - start);
    size_t unscored = length / 2 + 1;
    if (text->strided)
        unscored = ridge_max(1, index > 0 ? text->length - text->stride : 0);
    return (text_window){text->tokens.ids + start, length, length - unscored};
}
