#include "harness/fit/scaler.h"

#include <math.h>
#include <string.h>

void scaler_apply(column_scale *columns, float *features, size_t rows, size_t inputs)
{
    float *const end = features + rows * inputs;
    memset(columns, 0, inputs * sizeof *columns);
    for (const float *row = features; row < end; row += inputs)
        for (size_t i = 0; i < inputs; i++)
            columns[i].mean += row[i] / (double)rows;
    for (const float *row = features; row < end; row += inputs)
        for (size_t i = 0; i < inputs; i++)
            columns[i].scale += (row[i] - columns[i].mean) * (row[i] - columns[i].mean);
    for (size_t i = 0; i < inputs; i++) {
        const double deviation = sqrt(columns[i].scale / (double)rows);
        /* A feature that varies only by rounding says nothing. */
        columns[i].scale = deviation > 1e-6 * fabs(columns[i].mean) + 1e-12 ? 1 / deviation : 0;
    }
    for (float *row = features; row < end; row += inputs)
        for (size_t i = 0; i < inputs; i++)
            row[i] = (float)((row[i] - columns[i].mean) * columns[i].scale);
}

void scaler_fold(ridge_readout *readout, const column_scale *columns)
{
    for (size_t row = 0; row < readout->outputs; row++) {
        float *weights = readout->weights + row * (readout->inputs + 1);
        double bias = weights[readout->inputs];
        for (size_t i = 0; i < readout->inputs; i++) {
            weights[i] = (float)(weights[i] * columns[i].scale);
            bias -= weights[i] * columns[i].mean;
        }
        weights[readout->inputs] = (float)bias;
    }
}
