/* Features are given a mean of 0 and a deviation of 1 for training, and the weights then absorb that. */
#ifndef RIDGE_FIT_SCALER_H
#define RIDGE_FIT_SCALER_H

#include "kernels/core/common.h"
#include "models/encode/fitted.h"

typedef struct {
    double mean, scale;
} column_scale;

/* Standardizes features[rows, inputs] in place, and tells how in columns[inputs]. */
void scaler_apply(column_scale *columns, float *features, size_t rows, size_t inputs);

/* Makes a readout of standardized features into one of the original ones. */
void scaler_fold(ridge_readout *readout, const column_scale *columns);

/* y += scale * x, in a form that compilers vectorize. */
static inline void floats_add_scaled(float *restrict y, float scale, const float *restrict x, size_t count)
{
    size_t i = 0;
    for (; i + 16 <= count; i += 16)
        RIDGE_EACH (lane, 16)
            y[i + lane] += scale * x[i + lane];
    for (size_t left = count % 16; left > 0; left--, i++)
        y[i] += scale * x[i];
}

#endif
