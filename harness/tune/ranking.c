/* What is read from a search's measurements. */
#include "harness/tune/search.h"

#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>

search_judgement search_judge(const search_quality *quality, double max_drop)
{
    if (!quality->units)
        return DROP_UNSCORED;
    if (quality->drop.high <= max_drop)
        return DROP_INSIDE;
    return quality->drop.low > max_drop ? DROP_OUTSIDE : DROP_UNDECIDED;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double search_rate(const search_speed *speed)
{
    if (!speed->count)
        return 0;
    search_speed sorted = *speed;
    qsort(sorted.samples, sorted.count, sizeof *sorted.samples, ascending);
    return (sorted.samples[(sorted.count - 1) / 2] + sorted.samples[sorted.count / 2]) / 2;
}

estimate search_speedup(const search_speed *speed, const search_speed *base)
{
    moments logs = {0};
    for (size_t i = 0; i < ridge_min(speed->count, base->count); i++)
        moments_add(&logs, log(speed->samples[i] / base->samples[i]));
    if (!logs.count)
        return (estimate){NAN, NAN, NAN};
    estimate mean = moments_estimate(&logs);
    return (estimate){exp(mean.value), exp(mean.low), exp(mean.high)};
}

void search_rank(size_t *order, const search_outcome *outcome, size_t n_candidates)
{
    for (size_t i = 0; i < n_candidates; i++) {
        double rate = search_rate(&outcome->speeds[i]);
        size_t at = i;
        for (; at > 0 && search_rate(&outcome->speeds[order[at - 1]]) < rate; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

bool search_on_frontier(const search_outcome *outcome, size_t n_candidates, size_t candidate)
{
    double rate = search_rate(&outcome->speeds[candidate]), drop = outcome->qualities[candidate].drop.value;
    if (!outcome->qualities[candidate].units || isnan(drop))
        return false;
    for (size_t i = 0; i < n_candidates; i++) {
        double other_rate = search_rate(&outcome->speeds[i]), other_drop = outcome->qualities[i].drop.value;
        if (outcome->qualities[i].units && other_rate >= rate && other_drop <= drop &&
            (other_rate > rate || other_drop < drop))
            return false;
    }
    return true;
}
