/* The search, on a bench whose figures are made up and whose clock moves only when it is asked for work. */
#include "harness/tune/search.h"
#include "tests/support/support.h"

#include <math.h>

typedef struct {
    double rate, drop[PART_END];
} made_up;

typedef struct {
    const made_up *candidates;
    search_problem problem;
    size_t n_schedules;
    double clock;
    double scoring_extra; /* scoring takes 1 + this times as long as a timing */
    bool slow_start;      /* all work takes twice as long until candidate 2 is first timed */
    size_t scored[8][PART_END], timed[8][4];
    search_outcome outcome;
} rig;

static const double schedule_gains[] = {1, 1.01, 1.3, 0.7};

static double read_clock(void *user)
{
    return ((rig *)user)->clock;
}

static double work(rig *r, size_t units, double rate)
{
    double seconds = (double)units / rate * (r->slow_start && !r->timed[2][0] ? 2 : 1);
    r->clock += seconds;
    return seconds;
}

static ridge_status time_setting(double *seconds, void *user, search_setting setting, size_t units,
                                 ridge_error *err)
{
    (void)err;
    rig *r = user;
    assert_in_range(units, 1, r->problem.units[PART_SEARCH]);
    r->timed[setting.candidate][setting.schedule]++;
    *seconds = work(r, units, r->candidates[setting.candidate].rate * schedule_gains[setting.schedule]);
    return RIDGE_OK;
}

/* An interval reaches 0.001 either way for 10,000 units. */
static ridge_status score(search_quality *out, void *user, size_t candidate, search_part part, size_t units,
                          ridge_error *err)
{
    (void)err;
    rig *r = user;
    assert_in_range(units, 1, r->problem.units[part]);
    r->scored[candidate][part]++;
    work(r, units, r->candidates[candidate].rate / (1 + r->scoring_extra));
    if (part == PART_HELD_OUT)
        work(r, units, r->candidates[0].rate / (1 + r->scoring_extra));
    double drop = r->candidates[candidate].drop[part], reach = units > 1 ? 0.1 / sqrt((double)units) : NAN;
    reach = candidate ? reach : 0;
    *out = (search_quality){units, {0.9 - drop, NAN, NAN}, {drop, drop - reach, drop + reach}};
    return RIDGE_OK;
}

static const search_outcome *run(rig *r, const made_up *candidates, size_t count, size_t units, double budget)
{
    r->candidates = candidates;
    r->problem = (search_problem){
        .n_candidates = count, .units = {units, units}, .n_models = 1, .max_drop = 0.01, .deadline = budget};
    for (size_t i = 0; i < count; i++)
        r->problem.n_schedules[i] = r->n_schedules ? r->n_schedules : RIDGE_COUNT(schedule_gains);
    assert_ok(
        search_run(&r->outcome, &r->problem, &(search_bench){r, read_clock, time_setting, score}, &err));
    return &r->outcome;
}

static const made_up usual[] = {
    {100, {0, 0}},           /* the reference */
    {300, {0.002, 0.002}},   /* inside */
    {400, {0.005, 0.005}},   /* the answer */
    {500, {0.0095, 0.0095}}, /* inside by its value, but not by its bound */
    {900, {0.05, 0.05}},     /* outside */
    {200, {0.004, 0.004}},   /* both slower and worse than the second */
};

static void finds_the_fastest_inside_by_the_bound(void **state)
{
    (void)state;
    rig r = {0};
    const search_outcome *found = run(&r, usual, 6, 10000, 1e4);
    assert_int_equal(found->verdict, VERDICT_CONFIRMED);
    assert_int_equal(found->choice.candidate, 2);
    assert_int_equal(found->choice.schedule, 2);
    assert_near(search_speedup(&found->final, &found->final_reference).value, 4 * 1.3, 1e-9);
    for (size_t i = 0; i < 6; i++) {
        assert_int_equal(r.scored[i][PART_SEARCH], 1); /* whatever the number of schedules */
        assert_int_equal(r.scored[i][PART_HELD_OUT], i == 2);
        assert_int_equal(r.timed[i][3], i == 2 ? SEARCH_ROUNDS : 0);
        assert_int_equal(search_on_frontier(found, 6, i), i != 5);
    }
}

static void keeps_the_first_schedule_against_a_slight_gain(void **state)
{
    (void)state;
    rig r = {.n_schedules = 2};
    assert_int_equal(run(&r, usual, 6, 10000, 1e4)->choice.schedule, 0);
}

static void a_slow_spell_does_not_change_the_ranking(void **state)
{
    (void)state;
    static const made_up close[] = {{100, {0, 0}}, {320, {0, 0}}, {300, {0, 0}}};
    rig r = {.slow_start = true};
    const search_outcome *found = run(&r, close, 3, 10000, 1e4);
    assert_true(found->speeds[1].samples[0] < found->speeds[2].samples[0]);
    assert_int_equal(found->choice.candidate, 1);
}

static void the_held_out_data_has_the_last_word_and_is_asked_once(void **state)
{
    (void)state;
    made_up lucky[] = {{100, {0, 0}}, {300, {0, 0}}, {400, {0, 0.03}}};
    rig r = {0};
    assert_int_equal(run(&r, lucky, 3, 10000, 1e4)->verdict, VERDICT_REFUTED);
    assert_false(search_recommends(&r.outcome));
    assert_int_equal(r.scored[1][PART_HELD_OUT], 0);

    lucky[2].drop[PART_HELD_OUT] = 0.0095;
    assert_int_equal(run(&(rig){0}, lucky, 3, 10000, 1e4)->verdict, VERDICT_INCONCLUSIVE);
}

static void too_little_data_is_inconclusive(void **state)
{
    (void)state;
    assert_int_equal(run(&(rig){0}, usual, 4, 20, 1e4)->verdict, VERDICT_INCONCLUSIVE);
    assert_int_equal(run(&(rig){0}, usual, 4, 1, 1e4)->verdict, VERDICT_INCONCLUSIVE); /* no bounds at all */
}

static void the_reference_wins_if_all_that_is_faster_is_outside(void **state)
{
    (void)state;
    static const made_up poor[] = {{100, {0, 0}}, {300, {0.1, 0.1}}, {50, {0, 0}}};
    rig r = {0};
    const search_outcome *found = run(&r, poor, 3, 10000, 1e4);
    assert_int_equal(found->verdict, VERDICT_REFERENCE);
    assert_int_equal(found->choice.candidate, 0);
    assert_int_equal(found->choice.schedule, 2);
}

static void keeps_to_any_budget(void **state)
{
    (void)state;
    for (int step = 0; step <= 17; step++) {
        const double budget = pow(1.5, step);
        rig r = {0};
        const search_outcome *found = run(&r, usual, 6, 10000, budget);
        assert_true(r.clock <= budget);
        assert_true(found->held_out.units > 0 || !search_recommends(found));
        assert_true(budget < 60 || found->verdict == VERDICT_CONFIRMED);

        rig dear = {.scoring_extra = 5};
        run(&dear, usual, 6, 10000, budget);
        assert_true(dear.clock <= budget);
    }
}

static void with_no_time_it_recommends_nothing(void **state)
{
    (void)state;
    const search_outcome *found = run(&(rig){0}, usual, 6, 10000, 0.001);
    assert_int_equal(found->verdict, VERDICT_NO_TIME);
    assert_int_equal(found->speeds[0].count, 1);
    assert_int_equal(found->speeds[1].count, 0);
    assert_int_equal(found->qualities[0].units, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_fastest_inside_by_the_bound),
        cmocka_unit_test(keeps_the_first_schedule_against_a_slight_gain),
        cmocka_unit_test(a_slow_spell_does_not_change_the_ranking),
        cmocka_unit_test(the_held_out_data_has_the_last_word_and_is_asked_once),
        cmocka_unit_test(too_little_data_is_inconclusive),
        cmocka_unit_test(the_reference_wins_if_all_that_is_faster_is_outside),
        cmocka_unit_test(keeps_to_any_budget),
        cmocka_unit_test(with_no_time_it_recommends_nothing),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
