/* Tests one pair of rows, with the best evidence that both have. */
#include "harness/compare/pairs.h"

#include <math.h>

/* With more degrees of freedom than this, Student's distribution is as good as the normal one. */
#define MANY_DEGREES 1000

static double relative(double amount, double base)
{
    return amount == 0 ? 0 : amount / fabs(base);
}

static double lowest_sample(const json_t *row)
{
    const json_t *samples = json_object_get(row, "samples");
    double lowest = INFINITY;
    for (size_t i = 0; i < json_array_size(samples); i++)
        if (json_is_number(json_array_get(samples, i)))
            lowest = fmin(lowest, json_number_value(json_array_get(samples, i)));
    return lowest;
}

static moments moments_of(const json_t *row, bool logs)
{
    const json_t *samples = json_object_get(row, "samples");
    moments sums = {0};
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        if (json_is_number(sample))
            moments_add(&sums, logs ? log(json_number_value(sample)) : json_number_value(sample));
    }
    return sums;
}

/* Welch's test, with the variance between runs added to that of each mean. It is on logarithms where it can
 * be, so that a time and its rate get the same answer. */
static difference test_samples(const json_t *a, const json_t *b, double noise)
{
    bool logs = lowest_sample(a) > 0 && lowest_sample(b) > 0;
    const moments sides[] = {moments_of(a, logs), moments_of(b, logs)};
    double variance = 0, doubt = 0;
    for (size_t i = 0; i < 2; i++) {
        double count = (double)sides[i].count, within = sides[i].squares / (count - 1) / count;
        variance += within + pow(noise * (logs ? 1 : sides[i].mean), 2);
        doubt += within * within / (count - 1);
    }
    size_t degrees = (size_t)fmax(1, fmin(variance * variance / doubt + 1e-9, MANY_DEGREES));
    double step = sides[1].mean - sides[0].mean, margin = stats_t95(degrees) * sqrt(variance);
    double base = sides[0].mean;
    estimate change =
        logs ? (estimate){expm1(step), expm1(step - margin), expm1(step + margin)}
             : (estimate){relative(step, base), relative(step - margin, base), relative(step + margin, base)};
    return (difference){"samples", change, step == 0 ? 1 : stats_t_tails(step / sqrt(variance), degrees)};
}

static estimate estimate_of(const json_t *row, bool of_delta)
{
    return (estimate){result_get_number(row, of_delta ? "delta" : "value"),
                      result_get_number(row, of_delta ? "delta_low" : "low"),
                      result_get_number(row, of_delta ? "delta_high" : "high")};
}

static bool has_bounds(estimate figure)
{
    return !isnan(figure.value + figure.low + figure.high);
}

/* A score's own interval is mostly the spread of the items, which both files share. Its paired delta is free
 * of that, and stands for it if the reference scored the same in both. */
static bool deltas_compare(const json_t *a, const json_t *b)
{
    estimate ours = estimate_of(a, true), theirs = estimate_of(b, true);
    double reference = result_get_number(a, "value") - ours.value;
    return has_bounds(ours) && has_bounds(theirs) &&
           fabs(result_get_number(b, "value") - theirs.value - reference) <= 1e-3 * fabs(reference);
}

/* Intervals may be lopsided, so each bound of the difference takes the two arms that point its way. */
static difference test_intervals(estimate a, estimate b, double base, double noise)
{
    double step = b.value - a.value, between = STATS_Z95 * noise * hypot(a.value, b.value);
    double below = hypot(hypot(b.value - b.low, a.high - a.value), between);
    double above = hypot(hypot(b.high - b.value, a.value - a.low), between);
    double z = STATS_Z95 * fabs(step) / (step > 0 ? below : above);
    return (difference){"intervals",
                        {relative(step, base), relative(step - below, base), relative(step + above, base)},
                        step == 0 ? 1 : erfc(z * M_SQRT1_2)};
}

difference difference_test(const json_t *a, const json_t *b, const metric_rule *rule, double noise)
{
    double before = result_get_number(a, "value"), after = result_get_number(b, "value");
    estimate change = {relative(after - before, before), NAN, NAN};
    if (isnan(before) || isnan(after))
        return (difference){NULL, change, NAN};
    if (moments_of(a, false).count > 1 && moments_of(b, false).count > 1)
        return test_samples(a, b, noise);

    bool timed = rule && rule->kind != METRIC_QUALITY && rule->kind != METRIC_EXACT;
    bool of_delta = deltas_compare(a, b);
    if (has_bounds(estimate_of(a, of_delta)) && has_bounds(estimate_of(b, of_delta)))
        return test_intervals(estimate_of(a, of_delta), estimate_of(b, of_delta), before, timed ? noise : 0);
    if (timed)
        return (difference){NULL, change, NAN};
    return (difference){"exact", change, fabs(after - before) > (rule ? rule->slack : 0) ? 0 : 1};
}
