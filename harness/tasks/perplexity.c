/* Perplexity over windows of a text, and how far a model's predictions there are from the reference's. */
#include "harness/tasks/intervals.h"
#include "harness/tasks/softmax.h"
#include "harness/tasks/windows.h"
#include "kernels/core/common.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* The most tokens that a step scores, so that the logits held do not grow with the window. */
enum {
    STEP_ROWS = 256
};

/* Some of the scored tokens of a window, counted from the first of those. */
typedef struct {
    size_t window, first, rows;
} window_part;

typedef struct {
    windowed_text text;
    window_part *steps;
} perplexity_state;

typedef struct {
    token_score scores[STEP_ROWS];
    float logits[]; /* [rows, vocab] */
} step_trace;

/* The outcomes are these series end to end. Each has a sum over the scored tokens of every window. */
enum {
    SUM_TOKENS,
    SUM_LOSS,
    SUM_EXCESS_LOSS,
    SUM_DIVERGENCE,
    SUM_AGREED,
    SUM_END
};

static ridge_status prepare(quality_task *task, const data_text *text, ridge_error *err)
{
    perplexity_state *state = task->state;
    RIDGE_TRY(windows_cut(&state->text, task, text, err));
    size_t windows = state->text.count, most = 0;
    for (size_t window = 0; window < windows; window++)
        most = ridge_max(most, windows_at(&state->text, window).scored);
    assert(most > 0);
    state->steps = calloc(windows * ridge_div_up(most, STEP_ROWS), sizeof *state->steps);
    if (!state->steps)
        return ridge_out_of_memory(err);
    task->steps = 0;
    for (size_t window = 0; window < windows; window++) {
        size_t scored = windows_at(&state->text, window).scored;
        for (size_t first = 0; first < scored; first += STEP_ROWS)
            state->steps[task->steps++] = (window_part){window, first, ridge_min(STEP_ROWS, scored - first)};
    }
    task->outcome_bytes = SUM_END * windows * sizeof(double);
    task->trace_bytes = sizeof(step_trace) +
                        ridge_min(most, STEP_ROWS) * task->options.model.info->output_width * sizeof(float);
    return RIDGE_OK;
}

static void release(void *memory)
{
    perplexity_state *state = memory;
    ridge_tokens_release(&state->text.tokens);
    free(state->steps);
}

static ridge_status predict(task_run *run, const windowed_text *text, window_part part, ridge_error *err)
{
    ridge_session_options options = {.version = RIDGE_API_VERSION, .context = text->length};
    if (!run->session)
        RIDGE_TRY(ridge_session_create(&run->session, run->runner.ctx, run->runner.model, &options, err));

    /* A token is predicted from the one before it. Later parts of a window find its start in the cache. */
    text_window window = windows_at(text, part.window);
    size_t target = window.length - window.scored + part.first, begin = part.first ? target - 1 : 0;
    ridge_sequence sequence = {.tokens = window.ids + begin,
                               .n_tokens = target - 1 + part.rows - begin,
                               .position = begin,
                               .n_outputs = part.rows};
    step_trace *own = run->trace;
    RIDGE_TRY(ridge_forward(run->session, own->logits,
                            &(ridge_batch){.sequences = &sequence, .n_sequences = 1}, err));
    const step_trace *reference = run->reference_trace;
    softmax_rows rows = {.logits = own->logits,
                         .targets = window.ids + target,
                         .rows = part.rows,
                         .vocab = run->task->options.model.info->output_width,
                         .reference_logits = reference ? reference->logits : NULL,
                         .reference_scores = reference ? reference->scores : NULL};
    softmax_score(run->runner.ctx, own->scores, &rows);
    return RIDGE_OK;
}

static ridge_status run_step(task_run *run, size_t step, ridge_error *err)
{
    const perplexity_state *state = run->task->state;
    window_part part = state->steps[step];
    RIDGE_TRY(predict(run, &state->text, part, err));

    const step_trace *own = run->trace, *reference = run->reference_trace;
    double *sums = (double *)run->outcomes + part.window;
    size_t n = state->text.count;
    for (size_t i = 0; i < part.rows; i++) {
        const token_score *score = &own->scores[i];
        if (!isfinite(score->loss + score->divergence))
            return ridge_fail(err, RIDGE_INVALID, "%s, %s %zu: the model's output is not finite",
                              run->task->path, state->text.strided ? "window" : "chunk", part.window + 1);
        sums[SUM_TOKENS * n]++;
        sums[SUM_LOSS * n] += score->loss;
        if (reference) {
            sums[SUM_EXCESS_LOSS * n] += score->loss - reference->scores[i].loss;
            sums[SUM_DIVERGENCE * n] += score->divergence;
            sums[SUM_AGREED * n] += score->top == reference->scores[i].top;
        }
    }
    return RIDGE_OK;
}

static ridge_status summarize(task_scores *scores, const quality_task *task, const void *outcomes,
                              const void *reference, ridge_error *err)
{
    (void)err;
    size_t n = task->info.used, tokens = 0;
    const double *sums = outcomes, *counts = sums + SUM_TOKENS * n;
    for (size_t i = 0; i < n; i++)
        tokens += (size_t)counts[i];
    estimate excess = interval_ratio(sums + SUM_EXCESS_LOSS * n, counts, n);
    task_add_perplexity(scores, tokens, interval_ratio(sums + SUM_LOSS * n, counts, n),
                        reference ? &excess : NULL);
    if (reference) {
        task_add_metric(scores, "kl_divergence", "nats", tokens,
                        interval_positive(interval_ratio(sums + SUM_DIVERGENCE * n, counts, n)));
        task_add_metric(scores, "top1_agreement", "", tokens,
                        interval_clustered_share(sums + SUM_AGREED * n, counts, n));
    }
    return RIDGE_OK;
}

static ridge_sequence window_sequence(const quality_task *task, size_t index)
{
    const perplexity_state *state = task->state;
    text_window window = windows_at(&state->text, index);
    return (ridge_sequence){.tokens = window.ids, .n_tokens = window.length - 1, .n_outputs = window.scored};
}

const task_protocol perplexity_protocol = {
    .model_kinds = 1U << RIDGE_MODEL_DECODER,
    .takes = TAKES_WINDOW,
    .state_bytes = sizeof(perplexity_state),
    .prepare = prepare,
    .run = run_step,
    .summarize = summarize,
    .sequence = window_sequence,
    .release = release,
};

const task_kind task_perplexity = {
    .name = "perplexity",
    .summary = "a decoder's perplexity on the text in --data",
    .protocol = &perplexity_protocol,
};
