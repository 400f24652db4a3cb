/* A chunk needs tens of millions of exponentials, so they are taken four at a time, in the compiler's
 * portable vectors. Every CPU does the same operations in the same order. */
#include "harness/tasks/softmax.h"

#include "kernels/core/common.h"

#include <math.h>
#include <string.h>

enum {
    LANES = 4
};
typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t masks __attribute__((vector_size(LANES * sizeof(int32_t))));
typedef uint32_t words __attribute__((vector_size(LANES * sizeof(uint32_t))));
typedef double pair __attribute__((vector_size(2 * sizeof(double))));

/* exp() of anything lower adds nothing to a sum that holds a 1, and would soon be subnormal. */
#define FLOOR (-80.0F)

RIDGE_INLINE floats blend(masks take_a, floats a, floats b)
{
    return (floats)((take_a & (masks)a) | (~take_a & (masks)b));
}

/* exp(x) for x <= 0, to about one unit in the last place. A NaN stays one. */
RIDGE_INLINE floats exp_lanes(floats x)
{
    x = blend(x < FLOOR, (floats){0} + FLOOR, x);
    /* x = k log 2 + r. Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the low bits. */
    floats rounded = x * 1.44269504F + 12582912.0F;
    floats k = rounded - 12582912.0F;
    floats r = (x - k * 0.693359375F) + k * 2.12194440e-4F;
    /* Taylor's series to r^7, in halves that need not wait for each other. */
    floats r2 = r * r;
    floats low = 1.0F / 2 + r * (1.0F / 6);
    floats high = (1.0F / 24 + r * (1.0F / 120)) + r2 * (1.0F / 720 + r * (1.0F / 5040));
    floats power = (floats)(((words)rounded + 127) << 23);
    return (1.0F + (r + r2 * (low + r2 * high))) * power;
}

/* The logits from i on, less the largest. Lanes past the end of the row get FLOOR. */
RIDGE_INLINE floats load_shifted(const float *logits, size_t i, size_t vocab, float largest)
{
    if (i + LANES <= vocab) {
        floats whole;
        memcpy(&whole, logits + i, sizeof whole);
        return whole - largest;
    }
    floats part = (floats){0} + FLOOR;
    for (size_t lane = 0; i + lane < vocab; lane++)
        part[lane] = logits[i + lane] - largest;
    return part;
}

/* Adds the halves in double, since a float sum would round the small terms away. */
RIDGE_INLINE pair widen(floats x)
{
    return (pair){x[0], x[1]} + (pair){x[2], x[3]};
}

static size_t find_top(const float *logits, size_t vocab)
{
    size_t top = 0;
    for (size_t i = 0; i < vocab; i += LANES) {
        masks above = load_shifted(logits, i, vocab, logits[top]) > 0;
        uint64_t halves[2];
        memcpy(halves, &above, sizeof halves);
        if (halves[0] | halves[1])
            for (size_t j = i; j < ridge_min(i + LANES, vocab); j++)
                top = logits[j] > logits[top] ? j : top;
    }
    return top;
}

static double log_sum_exp(const float *logits, size_t vocab, float largest)
{
    pair sum = {0};
    for (size_t i = 0; i < vocab; i += LANES)
        sum += widen(exp_lanes(load_shifted(logits, i, vocab, largest)));
    return log(sum[0] + sum[1]);
}

/* The sum of p (log p - log q), where p is the reference's. Subtracting logits before weighting them keeps
 * the small divergence of a good recipe from being lost in rounding, and makes it 0 for equal rows. */
static double divergence(const float *p, const token_score *p_score, const float *q,
                         const token_score *q_score, size_t vocab)
{
    float p_largest = p[p_score->top], q_largest = q[q_score->top];
    pair sum = {0};
    for (size_t i = 0; i < vocab; i += LANES) {
        floats shifted = load_shifted(p, i, vocab, p_largest);
        sum += widen(exp_lanes(shifted) * (shifted - load_shifted(q, i, vocab, q_largest)));
    }
    double nats = (sum[0] + sum[1]) * exp(-p_score->log_sum) + (q_score->log_sum - p_score->log_sum);
    return nats < 0 ? 0 : nats;
}

typedef struct {
    token_score *out;
    const softmax_rows *rows;
} softmax_job;

static void score_row(void *arg, size_t row, size_t thread)
{
    (void)thread;
    const softmax_job *job = arg;
    const softmax_rows *rows = job->rows;
    size_t vocab = rows->vocab;
    const float *logits = rows->logits + row * vocab;

    token_score score = {.top = find_top(logits, vocab)};
    score.log_sum = log_sum_exp(logits, vocab, logits[score.top]);
    score.loss = softmax_loss(&score, logits, rows->targets ? (size_t)rows->targets[row] : score.top);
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
