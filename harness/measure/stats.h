/* Means of repeated measurements, with their 95% intervals. */
#ifndef RIDGE_MEASURE_STATS_H
#define RIDGE_MEASURE_STATS_H

#include <stddef.h>

/* The normal distribution's 97.5th percentile. */
#define STATS_Z95 1.959963984540054

/* A figure and its 95% interval. What is unknown is NaN, as are the bounds from a single sample. */
typedef struct {
    double value, low, high;
} estimate;

/* Sums up a stream of samples without keeping them (Welford's method). Start from a zeroed struct. */
typedef struct {
    size_t count;
    double mean, squares; /* squares: the sum of squared distances from the mean */
} moments;

void moments_add(moments *sums, double sample);

/* The standard deviation, with count - 1 degrees of freedom. */
double moments_deviation(const moments *sums);

/* The mean, with Student's t interval. */
estimate moments_estimate(const moments *sums);
estimate stats_mean(const double *samples, size_t count);

/* The 97.5th percentile of Student's t distribution, for at least one degree of freedom. */
double stats_t95(size_t degrees);

/* The chance that Student's t is further from 0 than this: a two-sided p-value. */
double stats_t_tails(double t, size_t degrees);

#endif
