#include "harness/tasks/intervals.h"

#include "kernels/core/common.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    MAX_RUNS = 32
};

estimate interval_share(size_t hits, size_t n)
{
    double x = (double)hits, total = (double)n, z2 = STATS_Z95 * STATS_Z95;
    double centre = (x + z2 / 2) / (total + z2);
    double half = STATS_Z95 * sqrt(x * (total - x) / total + z2 / 4) / (total + z2);
    return (estimate){x / total, hits == 0 ? 0 : centre - half, hits == n ? 1 : centre + half};
}

/* Whether a score test at 5% lets delta be the true difference. */
static bool is_plausible(double delta, double gained, double lost, double n)
{
    /* The likeliest share of lost items under that difference is the root of a quadratic. */
    double b = (2 * n - gained + lost) * delta - gained - lost;
    double c = -lost * delta * (1 - delta);
    double lost_share = (sqrt(fmax(0, b * b - 8 * n * c)) - b) / (4 * n);
    double miss = gained - lost - n * delta;
    return miss * miss <= STATS_Z95 * STATS_Z95 * n * (2 * lost_share + delta * (1 - delta));
}

static double plausible_edge(double inside, double outside, double gained, double lost, double n)
{
    for (int step = 0; step < 60; step++) {
        double middle = (inside + outside) / 2;
        if (is_plausible(middle, gained, lost, n))
            inside = middle;
        else
            outside = middle;
    }
    return inside;
}

estimate interval_paired_shares(size_t gained, size_t lost, size_t n)
{
    double g = (double)gained, l = (double)lost, total = (double)n;
    double delta = (g - l) / total;
    return (estimate){delta, plausible_edge(delta, -1, g, l, total), plausible_edge(delta, 1, g, l, total)};
}

estimate interval_series(const double *values, size_t n)
{
    return interval_ratio(values, NULL, n);
}

estimate interval_ratio(const double *sums, const double *sizes, size_t n)
{
    double sum = 0, size = 0;
    for (size_t i = 0; i < n; i++) {
        sum += sums[i];
        size += sizes ? sizes[i] : 1;
    }
    double mean = sum / size;
    if (n < 2)
        return (estimate){mean, NAN, NAN};

    size_t runs = ridge_min(n, MAX_RUNS);
    double squares = 0;
    for (size_t run = 0; run < runs; run++) {
        double excess = 0;
        for (size_t i = run * n / runs; i < (run + 1) * n / runs; i++)
            excess += sums[i] - mean * (sizes ? sizes[i] : 1);
        squares += excess * excess;
    }
    double half = stats_t95(runs - 1) * sqrt(squares * (double)runs / (double)(runs - 1)) / size;
    return (estimate){mean, mean - half, mean + half};
}

estimate interval_clustered_share(const double *hits, const double *sizes, size_t n)
{
    estimate share = interval_ratio(hits, sizes, n);
    if (n < 2)
        return share;
    size_t all_hits = 0, size = 0;
    for (size_t i = 0; i < n; i++) {
        all_hits += (size_t)hits[i];
        size += (size_t)sizes[i];
    }
    estimate independent = interval_share(all_hits, size);
    return (estimate){share.value, fmax(0, fmin(share.low, independent.low)),
                      fmin(1, fmax(share.high, independent.high))};
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

estimate interval_percentiles(double value, double *draws)
{
    size_t count = 0;
    for (size_t i = 0; i < BOOTSTRAP_DRAWS; i++)
        if (!isnan(draws[i]))
            draws[count++] = draws[i];
    size_t tail = count / 40;
    if (tail == 0 || isnan(value))
        return (estimate){value, NAN, NAN};
    qsort(draws, count, sizeof *draws, compare_doubles);
    return (estimate){value, fmin(value, draws[tail - 1]), fmax(value, draws[count - tail])};
}

estimate interval_positive(estimate figure)
{
    if (figure.low < 0)
        figure.low = 0;
    return figure;
}
