/* 95% intervals for shares, and for means of correlated values. docs/tasks.md gives the reasons for each. */
#ifndef RIDGE_TASKS_INTERVALS_H
#define RIDGE_TASKS_INTERVALS_H

#include "harness/measure/stats.h"

/* hits / n, with Wilson's score interval. */
estimate interval_share(size_t hits, size_t n);

/* (gained - lost) / n, where of n paired items the candidate alone got `gained` right and the reference alone
 * `lost`, with Tango's score interval. It has width even if both are 0. */
estimate interval_paired_shares(size_t gained, size_t lost, size_t n);

/* The mean of a series whose neighbours may be alike, with Student's interval over at most 32 runs of
 * consecutive values. One value has NAN bounds. */
estimate interval_series(const double *values, size_t n);

/* The same for the mean of values that come in n groups, from the sum and the size of each. */
estimate interval_ratio(const double *sums, const double *sizes, size_t n);

/* The same for a share, from each group's hits. It is never narrower than if the values were independent. */
estimate interval_clustered_share(const double *hits, const double *sizes, size_t n);

#define BOOTSTRAP_DRAWS 4000

/* The middle 95% of so many draws, stretched to hold the value if need be. Draws that are NaN are left out,
 * and the rest are reordered. */
estimate interval_percentiles(double value, double *draws);

/* Cuts an interval off at 0. */
estimate interval_positive(estimate figure);

#endif
