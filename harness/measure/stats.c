#include "harness/measure/stats.h"

#include <assert.h>
#include <math.h>

void moments_add(moments *sums, double sample)
{
    double step = sample - sums->mean;
    sums->count++;
    sums->mean += step / (double)sums->count;
    sums->squares += step * (sample - sums->mean);
}

double moments_deviation(const moments *sums)
{
    return sums->count < 2 ? NAN : sqrt(sums->squares / (double)(sums->count - 1));
}

estimate moments_estimate(const moments *sums)
{
    if (sums->count < 2)
        return (estimate){sums->count ? sums->mean : NAN, NAN, NAN};
    double margin = stats_t95(sums->count - 1) * moments_deviation(sums) / sqrt((double)sums->count);
    return (estimate){sums->mean, sums->mean - margin, sums->mean + margin};
}

estimate stats_mean(const double *samples, size_t count)
{
    moments sums = {0};
    for (size_t i = 0; i < count; i++)
        moments_add(&sums, samples[i]);
    return moments_estimate(&sums);
}

/* P(|T| < t), by the finite series for whole degrees of freedom (Abramowitz and Stegun 26.7.3, 26.7.4). */
static double central_mass(double t, size_t degrees)
{
    double angle = atan(t / sqrt((double)degrees));
    double cosine = cos(angle);
    size_t odd = degrees % 2;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (size_t power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;
}

double stats_t_tails(double t, size_t degrees)
{
    return fmax(0, 1 - central_mass(fabs(t), degrees));
}

double stats_t95(size_t degrees)
{
    assert(degrees >= 1);
    if (degrees > 1000) {
        /* The expansion about the normal distribution (26.7.5), whose next term is under 3e-9 here. */
        const double z = STATS_Z95;
        double n = (double)degrees;
        return z + (pow(z, 3) + z) / (4 * n) + (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * n * n);
    }
    double low = STATS_Z95;
    double high = 13;
    for (int i = 0; i < 50; i++) {
        double middle = (low + high) / 2;
        *(central_mass(middle, degrees) < 0.95 ? &low : &high) = middle;
    }
    return low;
}
