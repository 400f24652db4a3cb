/* How far a workload's output is from float64. Whether a variant is right is for the checks to say: this is
 * the price of its format and its arithmetic together. */
#include "harness/lab/workloads.h"

#include "kernels/attention/kernel.h"
#include "kernels/core/common.h"

#include <math.h>

enum {
    SAMPLED_ROWS = 8,
    SAMPLED_COLUMNS = 64
};

static double dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

/* Keys repeat, so each of the first period stands for all its visible repeats. Scores are small enough for
 * exp() as they are. */
static double attended(const kernel_workload *work, size_t row, size_t col)
{
    const kernel_shape *s = &work->shape;
    size_t head = col / s->k, first = head / (s->n / s->kv_heads) * s->k;
    ridge_key_range seen =
        ridge_keys_seen(&(ridge_segment){.position = s->keys - s->m, .keys = s->keys}, row, s->mask);
    double sum = 0, total = 0;
    for (size_t key = seen.begin; key < ridge_min(seen.end, seen.begin + WORKLOAD_PERIOD); key++) {
        const float *k = ridge_mat_row(work->source, key % WORKLOAD_PERIOD) + first,
                    *v = k + s->kv_heads * s->k;
        double score = dot(ridge_mat_row(work->x, row) + head * s->k, k, s->k) / sqrt((double)s->k);
        double weight = exp(score) * (double)ridge_div_up(seen.end - key, WORKLOAD_PERIOD);
        sum += weight * v[col % s->k];
        total += weight;
    }
    return sum / total;
}

static double normalized(const float *x, size_t width, size_t col)
{
    double mean = 0;
    for (size_t i = 0; i < width; i++)
        mean += x[i] / (double)width;
    return (x[col] - mean) / sqrt(dot(x, x, width) / (double)width - mean * mean + 0x1p-16);
}

static double expected(const kernel_workload *work, size_t row, size_t col)
{
    const float *x = ridge_mat_row(work->x, row), *parameters = work->x.data;
    if (work->shape.kind == RIDGE_KERNEL_GEMM)
        return dot(x, ridge_mat_row(work->source, col % WORKLOAD_PERIOD), work->x.cols);
    if (work->shape.kind == RIDGE_KERNEL_ATTENTION)
        return attended(work, row, col);
    if (work->shape.kind == RIDGE_KERNEL_DEQUANT)
        return x[col];
    if (work->shape.function == ROWS_LAYER_NORM)
        return (normalized(x, work->x.cols, col) + 1) * parameters[col];
    if (work->shape.function == ROWS_GELU) {
        double sum = (double)x[col] + parameters[col];
        return sum * erfc(-sum * M_SQRT1_2) / 2;
    }
    double gate = x[ridge_gated_row(col, false)];
    return gate / (1 + exp(-gate)) * x[ridge_gated_row(col, true)];
}

double workload_error(const kernel_workload *work)
{
    const ridge_mat y = work->y;
    size_t rows = ridge_min(y.rows, SAMPLED_ROWS);
    double errors = 0, squares = 0;
    for (size_t i = 1; i <= rows; i++) {
        size_t row = i * y.rows / rows - 1;
        for (size_t col = y.cols - ridge_min(y.cols, SAMPLED_COLUMNS); col < y.cols; col++) {
            double exact = expected(work, row, col), error = ridge_mat_row(y, row)[col] - exact;
            errors += error * error;
            squares += exact * exact;
        }
    }
    return sqrt(errors / squares);
}
