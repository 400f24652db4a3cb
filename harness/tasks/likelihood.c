/* Each slot of the KV cache is a lane that works through one question after another, and a batch takes the
 * next tokens of every lane. What is shared is run once:
 *
 *   - the start that all contexts have, such as a prompt's instructions, is forked to every lane;
 *   - a lane goes from one continuation to the next by cutting its cache back to where they part;
 *   - a row of logits serves all the neighbouring continuations that are alike up to there.
 *
 * Row j of a continuation is the prediction of its token j. */
#include "harness/tasks/likelihood.h"

#include "harness/tasks/softmax.h"
#include "kernels/core/common.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BATCH_ROWS = 256
};

typedef struct {
    const question *question; /* NULL while idle */
    size_t continuation, row; /* the next to compute */
    int32_t *tokens;          /* the context, then that continuation */
} lane;

typedef struct {
    const task_run *run;
    const question_set *set;
    likelihood *out;
    ridge_session *session;
    lane *lanes;
    ridge_sequence *sequences;
    size_t n_lanes, vocab;
    size_t shared; /* tokens that every lane keeps in its cache */
    size_t started, finished;
    int32_t *tokens;
    float *logits; /* [BATCH_ROWS, vocab] */
} scorer;

static size_t common_length(const question_set *set, token_run a, token_run b)
{
    size_t length = 0;
    while (length < a.length && length < b.length && set->ids[a.start + length] == set->ids[b.start + length])
        length++;
    return length;
}

/* How many of its rows a continuation has in common with the one before it. */
static size_t inherited_rows(const question_set *set, size_t continuation)
{
    token_run before = set->continuations[continuation - 1], own = set->continuations[continuation];
    return ridge_min(common_length(set, before, own) + 1, ridge_min(before.length, own.length));
}

static ridge_status run_shared_start(scorer *s, ridge_error *err)
{
    const question_set *set = s->set;
    token_run start = set->questions[0].context;
    for (size_t i = 0; i < set->n_questions; i++) {
        token_run context = set->questions[i].context;
        context.length--; /* its last token gives a row */
        start.length = common_length(set, start, context);
    }
    s->shared = start.length;
    if (s->shared == 0)
        return RIDGE_OK;
    ridge_sequence sequence = {.tokens = set->ids + start.start, .n_tokens = start.length};
    RIDGE_TRY(ridge_forward(s->session, NULL, &(ridge_batch){.sequences = &sequence, .n_sequences = 1}, err));
    for (size_t slot = 1; slot < s->n_lanes; slot++)
        RIDGE_TRY(ridge_session_fork(s->session, slot, 0, s->shared, err));
    return RIDGE_OK;
}

/* The next tokens of a lane, which give at most that many rows. An idle lane takes the next question. */
static ridge_sequence next_tokens(scorer *s, size_t slot, size_t most_rows)
{
    const question_set *set = s->set;
    lane *at = &s->lanes[slot];
    if (!at->question) {
        const question *next = &set->questions[s->started++];
        *at = (lane){next, next->first, 0, at->tokens};
        memcpy(at->tokens, set->ids + next->context.start, next->context.length * sizeof *at->tokens);
    }
    size_t context = at->question->context.length;
    token_run own = set->continuations[at->continuation];
    memcpy(at->tokens + context, set->ids + own.start, (own.length - 1) * sizeof *at->tokens);

    size_t rows = ridge_min(most_rows, own.length - at->row);
    size_t begin = at->row > 0 ? context - 1 + at->row : s->shared, end = context - 1 + at->row + rows;
    return (ridge_sequence){.tokens = at->tokens + begin,
                            .n_tokens = end - begin,
                            .slot = slot,
                            .position = begin,
                            .n_outputs = rows};
}

/* Adds a lane's next row to each continuation that it belongs to, and moves the lane on. */
static ridge_status take_row(scorer *s, lane *at, const token_score *score, const float *logits,
                             ridge_error *err)
{
    const question_set *set = s->set;
    assert(at->question);
    size_t end = at->question->first + at->question->count, i = at->continuation;
    do {
        size_t token = (size_t)set->ids[set->continuations[i].start + at->row];
        s->out[i].loss += softmax_loss(score, logits, token);
        s->out[i].greedy &= token == score->top;
        if (!isfinite(s->out[i].loss))
            return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: the model's output is not finite",
                              s->run->task->path, at->question->line);
    } while (++i < end && at->row < inherited_rows(set, i));

    for (at->row++; at->row == set->continuations[at->continuation].length;) {
        if (++at->continuation == end) {
            at->question = NULL;
            s->finished++;
            break;
        }
        at->row = inherited_rows(set, at->continuation);
    }
    return RIDGE_OK;
}

static ridge_status run_batch(scorer *s, ridge_error *err)
{
    ridge_batch batch = {.sequences = s->sequences};
    size_t rows = 0;
    for (size_t slot = 0; slot < s->n_lanes && rows < BATCH_ROWS; slot++) {
        if (s->lanes[slot].question || s->started < s->set->n_questions) {
            s->sequences[batch.n_sequences] = next_tokens(s, slot, BATCH_ROWS - rows);
            rows += s->sequences[batch.n_sequences++].n_outputs;
        }
    }
    RIDGE_TRY(ridge_forward(s->session, s->logits, &batch, err));
    token_score scores[BATCH_ROWS];
    softmax_score(s->run->runner.ctx, scores,
                  &(softmax_rows){.logits = s->logits, .rows = rows, .vocab = s->vocab});

    for (size_t i = 0, row = 0; i < batch.n_sequences; i++)
        for (size_t end = row + s->sequences[i].n_outputs; row < end; row++)
            RIDGE_TRY(
                take_row(s, &s->lanes[s->sequences[i].slot], &scores[row], s->logits + row * s->vocab, err));
    return RIDGE_OK;
}

static ridge_status run_all(scorer *s, ridge_error *err)
{
    const question_set *set = s->set;
    for (size_t i = 0; i < set->n_continuations; i++)
        s->out[i].greedy = true;
    for (size_t slot = 0; slot < s->n_lanes; slot++)
        s->lanes[slot].tokens = s->tokens + slot * set->longest;
    RIDGE_TRY(run_shared_start(s, err));
    while (s->finished < set->n_questions) {
        task_progress(s->run, s->finished, set->n_questions);
        RIDGE_TRY(run_batch(s, err));
    }
    return RIDGE_OK;
}

ridge_status likelihoods_measure(likelihood **out, const task_run *run, const question_set *set,
                                 ridge_error *err)
{
    *out = NULL;
    scorer s = {.run = run,
                .set = set,
                .n_lanes = questions_at_once(set),
                .vocab = ridge_model_get_info(run->runner.model)->output_width};
    ridge_session_options options = {
        .version = RIDGE_API_VERSION, .context = set->longest, .slots = s.n_lanes};
    RIDGE_TRY(ridge_session_create(&s.session, run->runner.ctx, run->runner.model, &options, err));
    *out = s.out = calloc(set->n_continuations, sizeof *s.out);
    s.lanes = calloc(s.n_lanes, sizeof *s.lanes);
    s.sequences = calloc(s.n_lanes, sizeof *s.sequences);
    s.tokens = calloc(s.n_lanes * set->longest, sizeof *s.tokens);
    s.logits = calloc(BATCH_ROWS * s.vocab, sizeof *s.logits);
    ridge_status status =
        s.out && s.lanes && s.sequences && s.tokens && s.logits ? run_all(&s, err) : ridge_out_of_memory(err);
    free(s.lanes);
    free(s.sequences);
    free(s.tokens);
    free(s.logits);
    ridge_session_free(s.session);
    return status;
}

uint32_t likelihoods_best(const likelihood *options, const size_t *sizes, size_t count)
{
    uint32_t best = 0;
    double least = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        double loss = sizes ? options[i].loss / (double)sizes[i] : options[i].loss;
        if (loss < least) {
            least = loss;
            best = i;
        }
    }
    return best;
}
