#include "harness/lab/trial.h"

#include "kernels/formats/half.h"

#include <stdarg.h>
#include <stdio.h>

#define MARK 0x7fc5a5a5U /* a NaN, so that a stray read shows too */

bool trial_case(kernel_trial *trial, const char *format, ...)
{
    trial_end_case(trial);
    if (trial->verdict->failure[0])
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(trial->verdict->last_case, sizeof trial->verdict->last_case, format, args);
    va_end(args);
    trial->verdict->cases++;
    return true;
}

void trial_each_format(kernel_trial *trial, void (*check)(kernel_trial *trial, const ridge_format *format))
{
    size_t count = trial->format ? 1 : ridge_registry_format_count(trial->registry);
    for (size_t i = 0; i < count; i++) {
        const ridge_format *format =
            trial->format ? trial->format : ridge_registry_format_at(trial->registry, i);
        if (variant_takes(trial->variant, format))
            check(trial, format);
    }
}

ridge_mat trial_matrix(kernel_trial *trial, size_t rows, size_t cols, size_t gap, size_t alignment)
{
    size_t count = rows * (cols + gap) - gap;
    ridge_mat m = {trial_buffer(trial, count * sizeof(float), alignment), rows, cols, cols + gap};
    for (size_t i = 0; i < count; i++)
        m.data[i] = ridge_bits_float(MARK);
    return m;
}

const char *fill_name(fill_kind kind)
{
    static const char *const names[FILL_END] = {"normal",   "constant", "signs", "one pair", "one block",
                                                "outliers", "large",    "small", "zero"};
    return names[kind];
}

static float fill_value(fill_kind kind, size_t row, size_t col, size_t cols, float normal)
{
    float sign = row % 2 ? -1.0F : 1.0F;
    switch (kind) {
    case FILL_CONSTANT:
        return sign;
    case FILL_SIGNS:
        return ridge_random_next(&(ridge_random){col}) & 1 ? sign : -sign;
    case FILL_ONE_PAIR:
        return col % 32 / 2 == col / 32 % 16 ? sign : 0;
    case FILL_ONE_BLOCK:
        return col / 32 == row % ridge_div_up(cols, 32) ? normal : 0;
    case FILL_OUTLIERS:
        return col % 97 == 5 ? 1000 * normal : normal;
    case FILL_LARGE:
        return 1e4F * normal;
    case FILL_SMALL:
        return 1e-7F * normal;
    case FILL_ZERO:
        return 0;
    default:
        return normal;
    }
}

void trial_fill(kernel_trial *trial, ridge_mat m, fill_kind kind)
{
    for (size_t row = 0; row < m.rows; row++)
        for (size_t col = 0; col < m.cols; col++)
            ridge_mat_row(m, row)[col] =
                fill_value(kind, row, col, m.cols, ridge_random_normal(&trial->random));
}

void trial_clamp(ridge_mat m, const ridge_format *format)
{
    for (size_t row = 0; row < m.rows; row++)
        for (float *at = ridge_mat_row(m, row), *end = at + m.cols; at < end; at++)
            if (fabsf(*at) > format->largest)
                *at = copysignf(format->largest, *at);
}

void trial_fail(kernel_trial *trial, const char *format, ...)
{
    if (trial->verdict->failure[0])
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(trial->verdict->failure, sizeof trial->verdict->failure, format, args);
    va_end(args);
}

void trial_expect_near(kernel_trial *trial, size_t row, size_t col, float got, double expected,
                       double tolerance)
{
    double error = fabs(got - expected);
    if (!(error <= tolerance))
        trial_fail(trial, "[%zu, %zu] is %.9g, not within %.2g of %.9g", row, col, got, tolerance, expected);
    else if (error > 0)
        trial->verdict->worst = fmax(trial->verdict->worst, error / tolerance);
}

void trial_expect_same(kernel_trial *trial, ridge_mat got, ridge_mat expected, const char *what)
{
    for (size_t row = 0; row < got.rows; row++) {
        const float *a = ridge_mat_row(got, row), *b = ridge_mat_row(expected, row);
        for (size_t col = 0; col < got.cols; col++)
            if (ridge_float_bits(a[col]) != ridge_float_bits(b[col]))
                trial_fail(trial, "%s: [%zu, %zu] is %.9g, not the same bits as %.9g", what, row, col, a[col],
                           b[col]);
    }
}

void trial_expect_gaps(kernel_trial *trial, ridge_mat m)
{
    for (size_t row = 0; row + 1 < m.rows; row++)
        for (size_t col = m.cols; col < m.stride; col++)
            if (ridge_float_bits(ridge_mat_row(m, row)[col]) != MARK)
                trial_fail(trial, "[%zu, %zu] was written, past the row's %zu columns", row, col, m.cols);
}
