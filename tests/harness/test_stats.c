/* Expected values are from SciPy 1.17.1: stats.t.ppf(0.975, degrees) and stats.t.interval(). */
#include "harness/measure/stats.h"
#include "tests/support/support.h"

#include <math.h>

static void t_percentiles_equal_scipys(void **state)
{
    (void)state;
    static const struct {
        size_t degrees;
        double t;
    } known[] = {{1, 12.706204736175},   {2, 4.302652729749},     {3, 3.182446305284},
                 {4, 2.776445105198},    {9, 2.262157162798},     {30, 2.042272456301},
                 {254, 1.969347540219},  {871, 1.962691326823},   {1000, 1.962339080826},
                 {1001, 1.962336705281}, {100000, 1.959987707535}};
    for (size_t i = 0; i < RIDGE_COUNT(known); i++)
        assert_near(stats_t95(known[i].degrees), known[i].t, 3e-9);
}

static void interval_equals_scipys_at_any_offset(void **state)
{
    (void)state;
    static const double offsets[] = {0, 1e9};
    for (size_t i = 0; i < RIDGE_COUNT(offsets); i++) {
        double at = offsets[i];
        estimate mean = stats_mean((double[]){at + 612.5, at + 598.25, at + 605, at + 640.75, at + 590.5}, 5);
        assert_near(mean.value - at, 609.4, 1e-6);
        assert_near(mean.low - at, 585.408839219702, 1e-6);
        assert_near(mean.high - at, 633.3911607802979, 1e-6);
    }
}

static void one_sample_has_no_interval(void **state)
{
    (void)state;
    estimate one = stats_mean((double[]){7}, 1);
    assert_true(one.value == 7 && isnan(one.low) && isnan(one.high));
    assert_true(isnan(stats_mean(NULL, 0).value));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(t_percentiles_equal_scipys),
        cmocka_unit_test(interval_equals_scipys_at_any_offset),
        cmocka_unit_test(one_sample_has_no_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
