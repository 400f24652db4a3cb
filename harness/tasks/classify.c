/* One label for each text, from a sequence classifier or a prompted decoder. The outcomes are the labels. */
#include "harness/tasks/decisions.h"
#include "harness/tasks/examples.h"
#include "harness/tasks/likelihood.h"
#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCH_TOKENS = 512,
    BATCH_ITEMS = 256
};

static ridge_sequence item_at(const model_inputs *inputs, size_t item)
{
    const size_t *starts = inputs->starts + item;
    return (ridge_sequence){
        .tokens = inputs->ids + starts[0], .n_tokens = starts[1] - starts[0], .n_outputs = 1};
}

/* Takes as many of the items from first on as fill one pass, and at least one. */
static size_t pack_batch(ridge_sequence *sequences, const model_inputs *inputs, size_t first, size_t count)
{
    const size_t *starts = inputs->starts + first;
    size_t n = 0;
    do {
        sequences[n] = item_at(inputs, first + n);
        n++;
    } while (n < BATCH_ITEMS && first + n < count && starts[n + 1] - starts[0] <= BATCH_TOKENS);
    return n;
}

/* The first of the largest, or false if any is not finite. */
static bool find_largest(size_t *out, const float *logits, size_t width)
{
    *out = 0;
    for (size_t i = 0; i < width; i++) {
        if (!isfinite(logits[i]))
            return false;
        if (logits[i] > logits[*out])
            *out = i;
    }
    return true;
}

static ridge_status decide_by_head(const task_run *run, ridge_error *err)
{
    const quality_task *task = run->task;
    const example_set *state = task->state;
    const model_inputs *inputs = &state->inputs[run->side];
    uint32_t *decisions = run->outcomes;
    size_t width = state->infos[run->side].output_width;
    ridge_session_options options = {.version = RIDGE_API_VERSION,
                                     .context = inputs->longest,
                                     .pass_tokens = ridge_max(BATCH_TOKENS, inputs->longest)};
    ridge_session *session;
    RIDGE_TRY(ridge_session_create(&session, run->runner.ctx, run->runner.model, &options, err));
    float *logits = calloc(BATCH_ITEMS * width, sizeof *logits);
    ridge_status status = logits ? RIDGE_OK : ridge_out_of_memory(err);

    for (size_t done = 0; done < state->count && status == RIDGE_OK;) {
        task_progress(run, done, state->count);
        ridge_sequence sequences[BATCH_ITEMS];
        ridge_batch batch = {.sequences = sequences};
        batch.n_sequences = pack_batch(sequences, inputs, done, state->count);
        status = ridge_forward(session, logits, &batch, err);
        for (size_t i = 0, best; i < batch.n_sequences && status == RIDGE_OK; i++, done++) {
            if (find_largest(&best, logits + i * width, width))
                decisions[done] = state->labels[run->side][best];
            else
                status = ridge_fail(err, RIDGE_INVALID, "%s, line %zu: the model's output is not finite",
                                    task->path, state->texts.rows[done].line);
        }
    }
    free(logits);
    ridge_session_free(session);
    return status;
}

static ridge_status decide_by_words(const task_run *run, ridge_error *err)
{
    const example_set *state = run->task->state;
    uint32_t *decisions = run->outcomes;
    size_t width = state->words.count;
    likelihood *words;
    ridge_status status = likelihoods_measure(&words, run, &state->prompts[run->side], err);
    for (size_t i = 0; i < state->count && status == RIDGE_OK; i++)
        decisions[i] = state->labels[run->side][likelihoods_best(words + i * width, NULL, width)];
    free(words);
    return status;
}

static ridge_status decide(task_run *run, size_t step, ridge_error *err)
{
    (void)step;
    const example_set *state = run->task->state;
    bool decoder = state->infos[run->side].kind == RIDGE_MODEL_DECODER;
    return decoder ? decide_by_words(run, err) : decide_by_head(run, err);
}

static ridge_status summarize(task_scores *scores, const quality_task *task, const void *outcomes,
                              const void *reference, ridge_error *err)
{
    const example_set *state = task->state;
    decision_set set = {.truth = state->truth,
                        .decided = outcomes,
                        .reference = reference,
                        .count = state->count,
                        .labels = state->infos[0].output_width};
    return decisions_score(scores, &set, task->options.seed, err);
}

static ridge_sequence item_sequence(const quality_task *task, size_t index)
{
    const example_set *state = task->state;
    return state->inputs[0].ids ? item_at(&state->inputs[0], index) : (ridge_sequence){0};
}

const task_protocol classify_protocol = {
    .model_kinds = 1U << RIDGE_MODEL_CLASSIFIER | 1U << RIDGE_MODEL_DECODER,
    .takes = TAKES_CORPUS | TAKES_COLUMNS | TAKES_TEMPLATE | TAKES_LABEL_WORDS,
    .state_bytes = sizeof(example_set),
    .prepare = examples_prepare,
    .run = decide,
    .summarize = summarize,
    .sequence = item_sequence,
    .release = examples_release,
};

const task_kind task_classify = {
    .name = "classify",
    .summary = "macro F1 and accuracy on the CSV, TSV or JSON Lines in --data",
    .protocol = &classify_protocol,
    .template = "Labels: {labels}\\nText: {text}\\nLabel:",
};
