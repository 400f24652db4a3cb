/* Each series is sorted once. A resample is a weight for each item, from which ranks follow in one pass. */
#include "harness/tasks/spearman.h"

#include "harness/tasks/intervals.h"
#include "kernels/core/common.h"
#include "kernels/core/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRUTH,
    OWN,
    REFERENCE,
    SERIES
};

typedef struct {
    double value;
    size_t item;
} ranked_value;

typedef struct {
    size_t count;
    ranked_value *sorted; /* [SERIES, count] */
    double *ranks;        /* [SERIES, count], by item, less their mean */
    double *weights;      /* [count], which sum to count */
    double scores[BOOTSTRAP_DRAWS], deltas[BOOTSTRAP_DRAWS];
} ranking;

static int compare_values(const void *left, const void *right)
{
    const ranked_value *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

static void rank(ranking *work, size_t series)
{
    const ranked_value *sorted = work->sorted + series * work->count;
    double below = 0;
    for (size_t first = 0, end = 0; first < work->count; first = end) {
        double tied = 0;
        while (end < work->count && sorted[end].value == sorted[first].value)
            tied += work->weights[sorted[end++].item];
        for (size_t i = first; i < end; i++)
            work->ranks[series * work->count + sorted[i].item] = below + (tied - (double)work->count) / 2;
        below += tied;
    }
}

static double correlate(const ranking *work, size_t series)
{
    const double *x = work->ranks, *y = work->ranks + series * work->count;
    double xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < work->count; i++) {
        xx += work->weights[i] * x[i] * x[i];
        xy += work->weights[i] * x[i] * y[i];
        yy += work->weights[i] * y[i] * y[i];
    }
    return xx > 0 && yy > 0 ? xy / sqrt(xx * yy) : NAN;
}

static void evaluate(double *score, double *delta, ranking *work)
{
    for (size_t series = 0; series < SERIES; series++)
        rank(work, series);
    *score = correlate(work, OWN);
    *delta = *score - correlate(work, REFERENCE);
}

static void measure(task_metric *metric, ranking *work, const double *const *series, uint64_t seed)
{
    size_t count = work->count;
    for (size_t s = 0; s < SERIES; s++) {
        for (size_t i = 0; i < count; i++)
            work->sorted[s * count + i] = (ranked_value){series[s][i], i};
        qsort(work->sorted + s * count, count, sizeof *work->sorted, compare_values);
    }
    ridge_random random = {seed};
    for (size_t draw = 0; draw < BOOTSTRAP_DRAWS; draw++) {
        memset(work->weights, 0, count * sizeof *work->weights);
        for (size_t i = 0; i < count; i++)
            work->weights[ridge_random_below(&random, (uint32_t)count)]++;
        evaluate(&work->scores[draw], &work->deltas[draw], work);
    }
    for (size_t i = 0; i < count; i++)
        work->weights[i] = 1;
    double score, delta;
    evaluate(&score, &delta, work);
    metric->score = interval_percentiles(score, work->scores);
    if (metric->has_delta)
        metric->delta = interval_percentiles(delta, work->deltas);
}

ridge_status spearman_measure(task_metric *metric, const double *truth, const double *values,
                              const double *reference, size_t count, uint64_t seed, ridge_error *err)
{
    ranking work = {.count = count,
                    .sorted = calloc(SERIES * count, sizeof *work.sorted),
                    .ranks = calloc(SERIES * count, sizeof *work.ranks),
                    .weights = calloc(count, sizeof *work.weights)};
    bool ready = work.sorted && work.ranks && work.weights;
    metric->n = count;
    metric->has_delta = reference != NULL;
    if (ready)
        measure(metric, &work, (const double *const[]){truth, values, reference ? reference : values}, seed);
    free(work.sorted);
    free(work.ranks);
    free(work.weights);
    return ready ? RIDGE_OK : ridge_out_of_memory(err);
}
