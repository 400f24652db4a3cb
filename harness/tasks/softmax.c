#include "harness/tasks/softmax.h"

#include <math.h>

typedef struct {
    token_score *out;
    const softmax_rows *rows;
} softmax_job;

static size_t find_top(const float *logits, size_t vocab)
{
    size_t top = 0;
    float largest = logits[0];
    for (size_t i = 1; i < vocab; i++) {
        if (logits[i] > largest) {
            largest = logits[i];
            top = i;
        }
    }
    return top;
}

/* The sum of p (log p - log q), where p is the reference's. Subtracting logits before weighting them keeps
 * the small divergence of a good recipe from being lost in rounding, and makes it 0 for equal rows. */
static double divergence(const float *p, const token_score *p_score, const float *q,
                         const token_score *q_score, size_t vocab)
{
    float p_max = p[p_score->top], q_max = q[q_score->top];
    double sum = 0;
    for (size_t i = 0; i < vocab; i++) {
        float shifted = p[i] - p_max;
        sum += (double)expf(shifted) * ((double)shifted - (double)(q[i] - q_max));
    }
    double nats = sum * exp(-p_score->log_sum) + (q_score->log_sum - p_score->log_sum);
    return nats < 0 ? 0 : nats;
}

static void score_row(void *arg, size_t row, size_t thread)
{
    (void)thread;
    const softmax_job *job = arg;
    const softmax_rows *rows = job->rows;
    size_t vocab = rows->vocab;
    const float *logits = rows->logits + row * vocab;

    token_score score = {.top = find_top(logits, vocab)};
    float largest = logits[score.top];
    double sum = 0;
    for (size_t i = 0; i < vocab; i++)
        sum += (double)expf(logits[i] - largest);
    score.log_sum = log(sum);
    score.loss = score.log_sum - ((double)logits[rows->targets[row]] - (double)largest);
    if (rows->reference_logits)
        score.divergence = divergence(rows->reference_logits + row * vocab, &rows->reference_scores[row],
                                      logits, &score, vocab);
    job->out[row] = score;
}

void softmax_score(ridge_ctx *ctx, token_score *out, const softmax_rows *rows)
{
    softmax_job job = {out, rows};
    ridge_parallel_for(ctx, rows->rows, score_row, &job);
}
