/* Streams lines through an encoder, packed into batches, in constant memory. */
#include "harness/measure/inference.h"

#include "harness/report/answer.h"
#include "harness/report/destination.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

/* A batch holds this many tokens, or one input of the whole context if that is more. */
#define BATCH_TOKENS 512

typedef struct {
    char *text;
    ridge_tokens tokens;
} queued_line;

typedef struct {
    inference *run;
    size_t most_lines, most_tokens;
    size_t n_lines, n_tokens;
    queued_line *lines;
    ridge_sequence *sequences;
    float *outputs;
} line_queue;

static ridge_status answer_queue(line_queue *queue, ridge_error *err)
{
    inference *run = queue->run;
    ridge_batch batch = {.sequences = queue->sequences, .n_sequences = queue->n_lines};
    queue->n_lines = queue->n_tokens = 0;
    if (!batch.n_sequences)
        return RIDGE_OK;
    RIDGE_TRY(ridge_forward(run->session, queue->outputs, &batch, err));
    float *rows = queue->outputs;
    for (size_t i = 0; i < batch.n_sequences; i++) {
        encoded_input input = {queue->lines[i].text, &queue->lines[i].tokens, rows};
        RIDGE_TRY(answer_write(run->job->out, &input, run->tokenizer, run->info, err));
        rows += queue->sequences[i].n_outputs * run->info->output_width;
    }
    return destination_flush_stdout(err);
}

/* Takes run->tokens, and leaves in its place memory to use again. */
static ridge_status enqueue(line_queue *queue, input_text text, ridge_error *err)
{
    inference *run = queue->run;
    ridge_tokens tokens = run->tokens;
    if (!tokens.count)
        return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: it has no tokens", run->input.name,
                          run->input.line);
    if (queue->n_tokens + tokens.count > queue->most_tokens)
        RIDGE_TRY(answer_queue(queue, err));

    queued_line *line = &queue->lines[queue->n_lines];
    char *copy = realloc(line->text, text.length + 1);
    if (!copy)
        return ridge_out_of_memory(err);
    run->tokens = line->tokens;
    *line = (queued_line){memcpy(copy, text.bytes, text.length), tokens};
    queue->sequences[queue->n_lines++] =
        (ridge_sequence){.tokens = tokens.ids,
                         .n_tokens = tokens.count,
                         .n_outputs = run->info->kind == RIDGE_MODEL_CLASSIFIER ? 1 : tokens.count};
    queue->n_tokens += tokens.count;
    return RIDGE_OK;
}

static ridge_status answer_lines(line_queue *queue, ridge_error *err)
{
    inference *run = queue->run;
    for (;;) {
        /* Whoever writes the next line may be waiting for the last one's answer. */
        if (queue->n_lines == queue->most_lines || input_would_wait(&run->input))
            RIDGE_TRY(answer_queue(queue, err));
        input_text text;
        RIDGE_TRY(input_read_line(&text, &run->input, err));
        if (!text.bytes)
            return RIDGE_OK;
        RIDGE_TRY(input_tokenize(&run->tokens, &run->input, text, run->tokenizer, run->info->context, err));
        RIDGE_TRY(enqueue(queue, text, err));
    }
}

ridge_status inference_encode(inference *run, ridge_error *err)
{
    const run_options *options = run->job->options;
    if (options->n_gen.count)
        return ridge_fail(err, RIDGE_INVALID, "%s is an encoder, and -n is for decoders", options->model);
    RIDGE_TRY(inference_load(run, run->info->context, err));

    line_queue queue = {.run = run, .most_tokens = ridge_max(BATCH_TOKENS, run->info->context)};
    queue.most_lines = options->batch.count ? options->batch.items[0] : queue.most_tokens;
    queue.lines = calloc(queue.most_lines, sizeof *queue.lines);
    queue.sequences = calloc(queue.most_lines, sizeof *queue.sequences);
    queue.outputs = calloc(queue.most_tokens, run->info->output_width * sizeof *queue.outputs);
    ridge_status status = queue.lines && queue.sequences && queue.outputs ? answer_lines(&queue, err)
                                                                          : ridge_out_of_memory(err);
    /* The lines before a bad one are answered too. */
    ridge_status last = answer_queue(&queue, status == RIDGE_OK ? err : NULL);

    for (size_t i = 0; queue.lines && i < queue.most_lines; i++) {
        free(queue.lines[i].text);
        ridge_tokens_release(&queue.lines[i].tokens);
    }
    free(queue.lines);
    free(queue.sequences);
    free(queue.outputs);
    return status == RIDGE_OK ? last : status;
}
