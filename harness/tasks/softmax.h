/* What a decoder's logits say about the next token. */
#ifndef RIDGE_TASKS_SOFTMAX_H
#define RIDGE_TASKS_SOFTMAX_H

#include <ridge/ctx.h>

#include <stdint.h>

typedef struct {
    size_t top;        /* the first of the likeliest tokens */
    double log_sum;    /* log of the sum of exp(logit - logits[top]) */
    double loss;       /* -log p(target); not finite if any logit is NaN or +infinity */
    double divergence; /* KL(reference || this), in nats; 0 with no reference */
} token_score;

/* -log p(token), from a row's score and its logits. */
static inline double softmax_loss(const token_score *score, const float *logits, size_t token)
{
    return score->log_sum - ((double)logits[token] - (double)logits[score->top]);
}

typedef struct {
    const float *logits;    /* [rows, vocab] */
    const int32_t *targets; /* [rows]; or NULL, for the loss of the likeliest token */
    size_t rows, vocab;
    /* The reference's logits, and what softmax_score() made of them; or both NULL. */
    const float *reference_logits;
    const token_score *reference_scores;
} softmax_rows;

/* Scores each row. Sums are in double, and one thread does all of a row, so the results are the same bits on
 * any number of threads. */
void softmax_score(ridge_ctx *ctx, token_score *out, const softmax_rows *rows);

#endif
