/* Streams lines through an encoder, a queue of them at a time, in constant memory. */
#include "harness/measure/inference.h"

#include "harness/measure/crew.h"
#include "harness/measure/reuse.h"
#include "harness/report/answer.h"
#include "harness/report/destination.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

/* A queue is answered once it has this much for each worker, so that none waits long for another... */
#define QUEUE_TOKENS 8192
#define QUEUE_BATCHES 4
/* ...or when it has no more room. */
#define QUEUE_LINES 1024
#define QUEUE_BYTES ((size_t)4 << 20)

typedef struct {
    char *text;
    ridge_tokens tokens, pair;
} queued_line;

typedef struct {
    inference *run;
    crew_config config;
    run_crew crew;
    size_t enough_lines, most_lines;
    size_t first_line; /* its number in the input */
    size_t n_lines, n_tokens, n_bytes;
    queued_line *lines;
    ridge_encoder_input *inputs;
    ridge_encoder_answer *answers;
    reuse_tally reused;
} line_queue;

static void release_line(queued_line *line)
{
    free(line->text);
    ridge_tokens_release(&line->tokens);
    ridge_tokens_release(&line->pair);
    *line = (queued_line){0};
}

static ridge_status write_answers(line_queue *queue, ridge_error *err)
{
    const inference *run = queue->run;
    RIDGE_TRY(ridge_encode(queue->crew.encoder, queue->answers, queue->inputs, queue->n_lines, err));
    for (size_t i = 0; i < queue->n_lines; i++) {
        reuse_count(&queue->reused, &queue->answers[i]);
        encoded_input input = {.text = queue->lines[i].text,
                               .tokens = &queue->lines[i].tokens,
                               .answer = &queue->answers[i],
                               .options = &queue->config.encoder};
        ridge_error cause;
        if (answer_write(run->job->out, &input, run->tokenizer, run->info, &cause) != RIDGE_OK)
            return ridge_fail(err, cause.status, "%s, line %zu: %s", run->input.name, queue->first_line + i,
                              cause.message);
    }
    return destination_flush_stdout(err);
}

static ridge_status answer_queue(line_queue *queue, ridge_error *err)
{
    ridge_status status = queue->n_lines ? write_answers(queue, err) : RIDGE_OK;
    for (size_t i = 0; i < queue->n_lines; i++)
        release_line(&queue->lines[i]);
    queue->n_lines = queue->n_tokens = queue->n_bytes = 0;
    return status;
}

static ridge_status tokenize_pair(queued_line *line, input_text text, const ridge_tokenizer *tokenizer,
                                  ridge_error *err)
{
    const char *tab = memchr(text.bytes, '\t', text.length);
    size_t first = tab ? (size_t)(tab - text.bytes) : 0;
    if (!tab || memchr(tab + 1, '\t', text.length - first - 1))
        return ridge_fail(err, RIDGE_INVALID, "it has %s; --pairs takes two texts with one tab between",
                          tab ? "several tabs" : "no tab");
    RIDGE_TRY(ridge_tokenize(&line->tokens, tokenizer, text.bytes, first, false, err));
    return ridge_tokenize(&line->pair, tokenizer, tab + 1, text.length - first - 1, false, err);
}

static ridge_status enqueue(line_queue *queue, input_text text, ridge_error *err)
{
    const inference *run = queue->run;
    const bool pairs = run->job->options->pairs;
    queued_line *line = &queue->lines[queue->n_lines];
    ridge_encoder_input input = {&line->tokens, pairs ? &line->pair : NULL};
    RIDGE_TRY(pairs ? tokenize_pair(line, text, run->tokenizer, err)
                    : ridge_tokenize(&line->tokens, run->tokenizer, text.bytes, text.length, false, err));
    RIDGE_TRY(ridge_encoder_check(run->info, run->tokenizer, &queue->config.encoder, &input, err));
    if (run->info->kind == RIDGE_MODEL_TAGGER) {
        line->text = calloc(text.length + 1, 1);
        if (!line->text)
            return ridge_out_of_memory(err);
        memcpy(line->text, text.bytes, text.length);
    }
    if (!queue->n_lines)
        queue->first_line = run->input.line;
    queue->inputs[queue->n_lines++] = input;
    queue->n_tokens += line->tokens.count + line->pair.count;
    queue->n_bytes += text.length;
    return RIDGE_OK;
}

static bool is_full(const line_queue *queue)
{
    const size_t workers = queue->config.workers;
    return (queue->n_tokens >= workers * QUEUE_TOKENS && queue->n_lines % queue->enough_lines == 0) ||
           queue->n_lines == queue->most_lines || queue->n_bytes >= workers * QUEUE_BYTES;
}

static ridge_status answer_lines(line_queue *queue, ridge_error *err)
{
    inference *run = queue->run;
    for (;;) {
        /* Whoever writes the next line may be waiting for the last one's answer. */
        if (is_full(queue) || input_would_wait(&run->input))
            RIDGE_TRY(answer_queue(queue, err));
        input_text text;
        RIDGE_TRY(input_read_line(&text, &run->input, err));
        if (!text.bytes)
            return RIDGE_OK;
        if (enqueue(queue, text, err) != RIDGE_OK) {
            release_line(&queue->lines[queue->n_lines]);
            return input_fail(&run->input, err);
        }
    }
}

/* Refuses bad options before any weights are loaded. */
static ridge_status configure(crew_config *out, const inference *run, ridge_error *err)
{
    const run_options *options = run->job->options;
    if (options->n_gen.count)
        return ridge_fail(err, RIDGE_INVALID, "%s is an encoder, and -n is for decoders", options->model);
    if (options->pairs && run->info->kind != RIDGE_MODEL_CLASSIFIER)
        return ridge_fail(err, RIDGE_INVALID, "--pairs is for a sequence classifier, and %s is not one",
                          options->model);
    RIDGE_TRY(crew_config_of(out, options, run->source, err));
    return ridge_encoder_check(run->info, run->tokenizer, &out->encoder, NULL, err);
}

static ridge_status open_queue(line_queue *queue, ridge_error *err)
{
    inference *run = queue->run;
    crew_config *config = &queue->config;
    engine_config *engine = &run->subject.config;
    RIDGE_TRY(configure(config, run, err));
    RIDGE_TRY(crew_engine_threads(&engine->threads, config->workers, engine->threads, engine->numa, err));
    work_shape shape = {.tokens = {ridge_min(run->info->context, 512)}, .batch = 1};
    RIDGE_TRY(
        subject_start(&run->engine, &run->subject, &shape, crew_bytes(config, run->info), run->job, err));
    RIDGE_TRY(crew_open(&queue->crew, &run->engine, run->subject.model, run->tokenizer, config, err));
    config->encoder.cascade = queue->crew.cascade;

    queue->enough_lines = config->workers * ridge_max(config->encoder.batch, 1) * QUEUE_BATCHES;
    queue->most_lines = ridge_round_up(config->workers * QUEUE_LINES, queue->enough_lines);
    queue->lines = calloc(queue->most_lines, sizeof *queue->lines);
    queue->inputs = calloc(queue->most_lines, sizeof *queue->inputs);
    queue->answers = calloc(queue->most_lines, sizeof *queue->answers);
    return queue->lines && queue->inputs && queue->answers ? RIDGE_OK : ridge_out_of_memory(err);
}

ridge_status inference_encode(inference *run, ridge_error *err)
{
    line_queue queue = {.run = run};
    ridge_status status = open_queue(&queue, err);
    if (status == RIDGE_OK)
        status = answer_lines(&queue, err);
    /* The lines before a bad one are answered too. */
    ridge_status last = answer_queue(&queue, status == RIDGE_OK ? err : NULL);
    if (status == RIDGE_OK && last == RIDGE_OK && reuse_is_asked(run->job->options))
        reuse_print_tally(stderr, &queue.reused);
    crew_close(&queue.crew);
    free(queue.lines);
    free(queue.inputs);
    free(queue.answers);
    return status == RIDGE_OK ? last : status;
}
