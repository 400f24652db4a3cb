/* Multinomial logistic regression on standardized features. It minimizes
 *
 *   the mean over rows of cross-entropy(targets, softmax(W x + b))  +  penalty / 2 * |W|^2
 *
 * which is scikit-learn's LogisticRegression with C = 1 / (penalty * rows), after its StandardScaler. The
 * result has the same bits on any number of threads. */
#ifndef RIDGE_FIT_LOGISTIC_H
#define RIDGE_FIT_LOGISTIC_H

#include "models/encode/fitted.h"

#include <ridge/ctx.h>

typedef struct {
    size_t rows, inputs, classes;
    float *features;      /* [rows, inputs]; fitting standardizes them in place */
    const float *targets; /* [rows, classes], each row a distribution */
    const bool *held_out; /* [rows] */
} training_set;

/* A *penalty of 0 is replaced by the one that suits the held-out rows best; the final fit is on all rows.
 * out takes features as they were before standardizing, and the caller frees its weights. logits is
 * [rows, classes], from the fit that did not see the held-out rows. */
ridge_status logistic_fit(ridge_readout *out, float *logits, double *penalty, ridge_ctx *ctx,
                          const training_set *data, ridge_error *err);

/* log(sum(exp(scale * logits))) */
double logistic_log_sum(const float *logits, size_t count, double scale);

#endif
