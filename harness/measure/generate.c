/* A decoder's side of `run`: one prompt streamed as text, or a prompt a line in constant memory. */
#include "harness/measure/inference.h"

#include "harness/measure/generator.h"
#include "harness/report/destination.h"
#include "harness/report/reply.h"
#include "harness/report/summary.h"

#include <ridge/clock.h>

#include <stdlib.h>

enum {
    DEFAULT_TOKENS = 128,
    DEFAULT_BATCH = 4,
    LINE_TOKENS = 2048,  /* the room for a line's prompt, unless -c is given */
    REPLIES_A_SLOT = 16, /* how far the lines after a slow one may get ahead of it */
};

typedef struct {
    size_t prompt, reused, generated, drafted, accepted;
    size_t decoded; /* tokens from the steps that prefilled nothing, which took decode_s */
    size_t cut;     /* replies that the context ended */
    double prefill_s, decode_s;
} generation_totals;

typedef struct {
    inference *run;
    generator gen;
    size_t max_tokens, context, slots;
    ridge_scheduler *scheduler;
    /* A ring. Requests are numbered in the input's order, and [written, begun) have their replies here. */
    reply *replies;
    size_t n_replies, begun, written;
    generation_totals totals;
} generation;

static ridge_status start(generation *work, ridge_error *err)
{
    inference *run = work->run;
    work->n_replies = work->slots * REPLIES_A_SLOT;
    work->replies = calloc(work->n_replies, sizeof *work->replies);
    if (!work->replies)
        return ridge_out_of_memory(err);
    RIDGE_TRY(generator_load(&work->gen, &run->engine, &run->subject, work->context, work->slots, 0, err));
    ridge_scheduler_options options = {
        .version = RIDGE_API_VERSION, .context = work->context, .slots = work->slots, .reuse_prefix = true};
    options = generator_with_draft(&work->gen, options);
    return ridge_scheduler_create(&work->scheduler, run->engine.ctx, run->subject.model, &options, err);
}

/* Starts on run->tokens. */
static ridge_status begin_reply(generation *work, ridge_error *err)
{
    const ridge_tokens *prompt = &work->run->tokens;
    reply *answer = &work->replies[work->begun % work->n_replies];
    *answer = (reply){.stop_text = work->gen.stop_text,
                      .opens_text = work->run->input.chat != NULL,
                      .n_prompt = prompt->count,
                      .text = {answer->text.data, 0, answer->text.capacity}};
    ridge_request request =
        generator_request(&work->gen, work->begun, prompt->ids, prompt->count, work->max_tokens);
    if (prompt->count && work->max_tokens)
        RIDGE_TRY(ridge_scheduler_add(work->scheduler, &request, err));
    else
        answer->finish = prompt->count ? "length" : "empty";
    work->begun++;
    return RIDGE_OK;
}

static ridge_status take_event(generation *work, const ridge_event *event, ridge_error *err)
{
    static const char *const finishes[] = {
        [RIDGE_FINISH_STOP] = "stop", [RIDGE_FINISH_LENGTH] = "length", [RIDGE_FINISH_CONTEXT] = "context"};
    generation_totals *totals = &work->totals;
    reply *answer = &work->replies[event->id % work->n_replies];
    totals->prompt += event->n_reused + event->n_prefilled;
    totals->reused += event->n_reused;
    totals->drafted += event->n_drafted;
    totals->accepted += event->n_accepted;
    for (size_t i = 0; i < event->n_tokens && !answer->finish; i++, totals->generated++)
        RIDGE_TRY(reply_add(answer, work->run->tokenizer, event->tokens[i], err));
    if (answer->finish) {
        ridge_scheduler_cancel(work->scheduler, event->id);
        return RIDGE_OK;
    }
    answer->finish = finishes[event->finish];
    totals->cut += event->finish == RIDGE_FINISH_CONTEXT;
    return RIDGE_OK;
}

static ridge_status step(generation *work, ridge_error *err)
{
    double began = ridge_now();
    RIDGE_TRY(ridge_scheduler_step(work->scheduler, err));
    double seconds = ridge_now() - began;
    size_t prefilled = 0, drawn = 0;
    const ridge_event *event;
    for (size_t i = 0; (event = ridge_scheduler_event(work->scheduler, i)); i++) {
        prefilled += event->n_prefilled;
        drawn += event->n_tokens + (event->finish == RIDGE_FINISH_STOP);
        RIDGE_TRY(take_event(work, event, err));
    }
    *(prefilled ? &work->totals.prefill_s : &work->totals.decode_s) += seconds;
    work->totals.decoded += prefilled ? 0 : drawn;
    return RIDGE_OK;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_speed(const generation *work)
{
    const generation_totals *totals = &work->totals;
    if (work->run->job->options->lines) {
        fprintf(stderr, "prompts: %zu token%s in %zu line%s, %zu reused; generated: %zu token%s in %s s",
                totals->prompt, plural(totals->prompt), work->written, plural(work->written), totals->reused,
                totals->generated, plural(totals->generated),
                summary_figure(totals->prefill_s + totals->decode_s).text);
    } else {
        fprintf(stderr, "prompt: %zu token%s at %s tok/s; generated: %zu token%s", totals->prompt,
                plural(totals->prompt), summary_figure((double)totals->prompt / totals->prefill_s).text,
                totals->generated, plural(totals->generated));
        if (totals->decoded)
            fprintf(stderr, " at %s tok/s", summary_figure((double)totals->decoded / totals->decode_s).text);
    }
    if (work->gen.draft_tokens)
        fprintf(stderr, "; draft: %zu of %zu accepted", totals->accepted, totals->drafted);
    fputc('\n', stderr);
}

static ridge_status stream_one(generation *work, ridge_error *err)
{
    inference *run = work->run;
    RIDGE_TRY(inference_read_prompt(run, work->context, err));
    if (!work->max_tokens)
        return RIDGE_OK;
    /* The last token is never fed back, so it needs no room. */
    work->context = ridge_min(work->context, run->tokens.count + work->max_tokens - 1);
    RIDGE_TRY(start(work, err));
    RIDGE_TRY(begin_reply(work, err));

    reply *answer = &work->replies[0];
    text_stream text = {.stream = run->job->out};
    while (!answer->finish) {
        RIDGE_TRY(step(work, err));
        reply_stream(&text, answer);
        if (answer->finish)
            fputc('\n', run->job->out);
        RIDGE_TRY(destination_flush_stdout(err));
    }
    if (work->totals.cut)
        result_warn(run->job->result, "stopped after %zu of %zu tokens: the context of %zu is full",
                    answer->n_tokens, work->max_tokens, work->context);
    print_speed(work);
    return RIDGE_OK;
}

/* Takes in lines while there is room. It waits for one only when every line so far has been answered. */
static ridge_status admit_lines(generation *work, bool *more, ridge_error *err)
{
    inference *run = work->run;
    while (ridge_scheduler_active(work->scheduler) < work->slots &&
           work->begun - work->written < work->n_replies &&
           (work->begun == work->written || !input_would_wait(&run->input))) {
        input_text text;
        RIDGE_TRY(input_read_line(&text, &run->input, err));
        *more = text.bytes != NULL;
        if (!*more)
            break;
        run->tokens.count = 0;
        if (text.length)
            RIDGE_TRY(inference_tokenize(run, text, work->context, err));
        RIDGE_TRY(begin_reply(work, err));
    }
    return RIDGE_OK;
}

static ridge_status write_finished(generation *work, ridge_error *err)
{
    for (; work->written < work->begun; work->written++) {
        reply *answer = &work->replies[work->written % work->n_replies];
        if (!answer->finish)
            break;
        RIDGE_TRY(reply_write_json(work->run->job->out, answer, err));
    }
    return destination_flush_stdout(err);
}

static ridge_status answer_lines(generation *work, ridge_error *err)
{
    RIDGE_TRY(start(work, err));
    /* The lines before a bad one are answered too. */
    ridge_status reading = RIDGE_OK;
    for (bool more = true; (more && reading == RIDGE_OK) || work->written < work->begun;) {
        if (more && reading == RIDGE_OK)
            reading = admit_lines(work, &more, err);
        RIDGE_TRY(step(work, err));
        RIDGE_TRY(write_finished(work, err));
    }
    RIDGE_TRY(reading);
    if (work->totals.cut)
        result_warn(work->run->job->result, "%zu line%s stopped early: the context of %zu was full",
                    work->totals.cut, plural(work->totals.cut), work->context);
    print_speed(work);
    return RIDGE_OK;
}

static ridge_status generate(generation *work, ridge_error *err)
{
    inference *run = work->run;
    const run_options *options = run->job->options;
    if (options->batch.count && !options->lines)
        return ridge_fail(err, RIDGE_INVALID,
                          "a decoder's --batch needs --lines, to take a prompt from each line");
    if (options->context > run->info->context)
        return ridge_fail(err, RIDGE_INVALID, "-c %zu is past the context of %s, which is %zu tokens",
                          options->context, options->model, run->info->context);
    work->max_tokens = options->n_gen.count ? options->n_gen.items[0] : DEFAULT_TOKENS;
    work->slots = options->batch.count ? options->batch.items[0] : options->lines ? DEFAULT_BATCH : 1;
    work->context = options->context ? options->context
                    : options->lines ? ridge_min(run->info->context, LINE_TOKENS + work->max_tokens)
                                     : run->info->context;
    RIDGE_TRY(input_use_chat(&run->input, options, run->tokenizer, err));
    RIDGE_TRY(generator_open(&work->gen, run->job, run->source, run->tokenizer, run->input.chat, err));
    return options->lines ? answer_lines(work, err) : stream_one(work, err);
}

ridge_status inference_generate(inference *run, ridge_error *err)
{
    generation work = {.run = run};
    ridge_status status = generate(&work, err);
    for (size_t i = 0; work.replies && i < work.n_replies; i++)
        free(work.replies[i].text.data);
    free(work.replies);
    ridge_scheduler_free(work.scheduler);
    generator_close(&work.gen);
    return status;
}
