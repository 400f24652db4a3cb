/* One label for each text, from a sequence classifier. */
#include "harness/tasks/decisions.h"
#include "harness/tasks/examples.h"
#include "kernels/core/common.h"

#include <ridge/session.h>

#include <math.h>
#include <stdlib.h>

enum {
    BATCH_TOKENS = 512,
    BATCH_ITEMS = 256
};

/* Takes as many of the items from first on as fill one pass, and at least one. */
static size_t pack_batch(ridge_sequence *sequences, const model_inputs *inputs, size_t first, size_t count)
{
    const size_t *starts = inputs->starts + first;
    size_t n = 0;
    do {
        sequences[n] = (ridge_sequence){
            .tokens = inputs->ids + starts[n], .n_tokens = starts[n + 1] - starts[n], .n_outputs = 1};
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

/* Decides every item. This is run number `turn` of `turns`, for the progress. */
static ridge_status decide(uint32_t *decisions, const quality_task *task, const model_inputs *inputs,
                           const task_runner *runner, size_t turn, size_t turns, ridge_error *err)
{
    const example_set *state = task->state;
    size_t width = task->options.model.info->output_width;
    ridge_session_options options = {.version = RIDGE_API_VERSION,
                                     .context = inputs->longest,
                                     .pass_tokens = ridge_max(BATCH_TOKENS, inputs->longest)};
    ridge_session *session;
    RIDGE_TRY(ridge_session_create(&session, runner->ctx, runner->model, &options, err));
    float *logits = calloc(BATCH_ITEMS * width, sizeof *logits);
    ridge_status status = logits ? RIDGE_OK : ridge_out_of_memory(err);

    for (size_t done = 0; done < state->count && status == RIDGE_OK;) {
        task_progress(task, (turn * state->count + done) / turns, state->count);
        ridge_sequence sequences[BATCH_ITEMS];
        ridge_batch batch = {.sequences = sequences};
        batch.n_sequences = pack_batch(sequences, inputs, done, state->count);
        status = ridge_forward(session, logits, &batch, err);
        for (size_t i = 0, best; i < batch.n_sequences && status == RIDGE_OK; i++, done++) {
            if (find_largest(&best, logits + i * width, width))
                decisions[done] = inputs->labels[best];
            else
                status = ridge_fail(err, RIDGE_INVALID, "%s, line %zu: the model's output is not finite",
                                    task->path, state->lines[done]);
        }
    }
    free(logits);
    ridge_session_free(session);
    return status;
}

static ridge_status score(task_scores *scores, const quality_task *task, const task_runner *runners,
                          size_t count, bool has_reference, ridge_error *err)
{
    const example_set *state = task->state;
    uint32_t *decided = calloc(2 * state->count, sizeof *decided); /* the first runner's, then another's */
    ridge_status status = decided ? RIDGE_OK : ridge_out_of_memory(err);
    for (size_t i = 0; i < count && status == RIDGE_OK; i++) {
        bool other_model = i == 0 && has_reference && task->reference_tokenizer;
        uint32_t *own = decided + (i > 0 ? state->count : 0);
        status =
            decide(own, task, other_model ? &state->reference : &state->model, &runners[i], i, count, err);
        decision_set set = {.truth = state->truth,
                            .decided = own,
                            .reference = i > 0 && has_reference ? decided : NULL,
                            .count = state->count,
                            .labels = task->options.model.info->output_width};
        if (status == RIDGE_OK)
            status = decisions_score(&scores[i], &set, task->options.seed, err);
    }
    if (status == RIDGE_OK)
        task_progress(task, state->count, state->count);
    free(decided);
    return status;
}

const task_protocol classify_protocol = {
    .model_kind = RIDGE_MODEL_CLASSIFIER,
    .reads_table = true,
    .state_bytes = sizeof(example_set),
    .prepare = examples_prepare,
    .score = score,
    .release = examples_release,
};

const task_kind task_classify = {
    .name = "classify",
    .summary = "a classifier's macro F1 and accuracy on the CSV, TSV or JSON Lines in --data",
    .protocol = &classify_protocol,
};
