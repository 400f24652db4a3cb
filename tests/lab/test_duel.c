/* The statistic, on seeded noise; and the stage, on what does not depend on time. */
#include "harness/lab/duel.h"
#include "kernels/core/random.h"
#include "tests/support/support.h"

#include <math.h>

enum {
    ROUNDS = 40,
    TRIALS = 1000
};

/* The ranks are those of any table of the sign test. */
static void median_has_the_sign_tests_interval(void **state)
{
    (void)state;
    static const size_t ranks[][2] = {{6, 1}, {8, 1}, {9, 2}, {12, 3}, {20, 6}, {100, 40}, {10000, 4902}};
    static double values[DUEL_MOST_ROUNDS];
    for (size_t i = 0; i < RIDGE_COUNT(ranks); i++) {
        size_t count = ranks[i][0];
        for (size_t j = 0; j < count; j++)
            values[j] = (double)(count - j);
        estimate median = duel_median(values, count);
        assert_near(median.value, (double)(count + 1) / 2, 0);
        assert_near(median.low, (double)ranks[i][1], 0);
        assert_near(median.high, (double)(count + 1 - ranks[i][1]), 0);
    }
    assert_true(isnan(duel_median(values, DUEL_LEAST_ROUNDS - 1).low));
}

/* A machine whose speed wanders by 10% a round, with 3% of jitter, and one turn in ten interrupted for up to
 * five times its length. Returns how often that verdict is given. */
static size_t count_verdicts(duel_verdict verdict, double b_time, double control_time)
{
    ridge_random random = {1};
    size_t count = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double seconds[ROUNDS][SIDE_END], drift = 1;
        const double times[SIDE_END] = {1, b_time, control_time};
        for (size_t round = 0; round < ROUNDS; round++) {
            drift *= exp(0.1 * ridge_random_normal(&random));
            for (size_t side = 0; side < SIDE_END; side++) {
                double jitter = exp(0.03 * ridge_random_normal(&random));
                double pause = ridge_random_below(&random, 10) ? 0 : ridge_random_below(&random, 500) / 100.0;
                seconds[round][side] = drift * times[side] * (jitter + pause);
            }
        }
        count += duel_judge((const double(*)[SIDE_END])seconds, ROUNDS).verdict == verdict;
    }
    return count;
}

static void equals_raise_few_alarms(void **state)
{
    (void)state;
    assert_in_range(count_verdicts(DUEL_SAME, 1, 1), TRIALS * 95 / 100, TRIALS);
}

static void a_tenth_is_caught_either_way(void **state)
{
    (void)state;
    assert_in_range(count_verdicts(DUEL_SLOWER, 1.1, 1), TRIALS * 95 / 100, TRIALS);
    assert_in_range(count_verdicts(DUEL_FASTER, 1 / 1.1, 1), TRIALS * 95 / 100, TRIALS);
}

static void what_the_control_shows_too_is_no_difference(void **state)
{
    (void)state;
    assert_in_range(count_verdicts(DUEL_SAME, 1.1, 1.12), TRIALS * 95 / 100, TRIALS);
}

typedef struct {
    size_t entered, turns, first[SIDE_END], total[SIDE_END];
} turn_log;

static void log_entry(void *user, size_t side)
{
    ((turn_log *)user)->entered = side;
}

static void log_turn(void *user, size_t side, uint64_t calls)
{
    turn_log *seen = user;
    assert_true(seen->entered == side && calls > 0);
    seen->first[side] += seen->turns++ % SIDE_END == 0;
    seen->total[side]++;
}

static void every_side_has_its_turns_in_random_order(void **state)
{
    (void)state;
    turn_log seen = {0};
    duel_outcome duel;
    assert_ok(duel_run(&duel, &(duel_sides){log_entry, log_turn, &seen}, (duel_budget){.rounds = 300}, &err));
    assert_int_equal(duel.rounds, 300);
    for (size_t side = 0; side < SIDE_END; side++) {
        assert_int_equal(seen.total[side], seen.total[0]);
        assert_in_range(seen.first[side], 70, 130);
    }
}

/* Every size that tune may try, for every GEMM variant that is a default here, on both paths. */
static void no_tuning_changes_a_bit(void **state)
{
    (void)state;
    const ridge_tuning tunings[] = {{0},
                                    {.block_bytes = 1, .tasks_a_thread = 1, .streams = 1},
                                    {.block_bytes = 1 << 30, .tasks_a_thread = 1024, .streams = 3},
                                    {.many_from = 1},
                                    {.many_from = 1024, .streams = 1024}};
    run_engine engine;
    assert_ok(engine_open(&engine, &(engine_config){.threads = 2}, &err));
    for (size_t f = 0; f < ridge_format_count(); f++) {
        const ridge_format *format = ridge_format_at(f);
        const ridge_variant *variant = ridge_ctx_select(engine.ctx, RIDGE_KERNEL_GEMM, format);
        /* No code of under 3 bits a weight can come within a fifth of bell-shaped values. */
        const double most_error = 8 * format->row_bytes(256) < 3 * 256 ? 0.4 : 0.2;
        for (size_t tokens = 3; !format->activations && tokens < 200; tokens *= 33) {
            kernel_workload works[RIDGE_COUNT(tunings)];
            for (size_t i = 0; i < RIDGE_COUNT(works); i++) {
                works[i] =
                    (kernel_workload){variant, format, shape_of_gemm(tokens, 181, 256), .tuning = tunings[i]};
                works[i].tuning.variant = variant;
            }
            kernel_stage stage;
            assert_ok(stage_open(&stage, &engine, works, RIDGE_COUNT(works), WEIGHTS_HOT, 1, &err));
            for (size_t i = 0; i < RIDGE_COUNT(works); i++)
                assert_true(works[i].digest == works[0].digest && works[i].error < most_error);
            stage_close(&stage);
        }
    }
    engine_close(&engine);
}

/* In every mode, each side must find its own weights on the stage, in every copy that it reads. */
static void sides_of_two_formats_share_a_stage(void **state)
{
    (void)state;
    run_engine engine;
    assert_ok(engine_open(&engine, &(engine_config){.threads = 2}, &err));
    for (weights_mode mode = WEIGHTS_HOT; mode <= WEIGHTS_COLD_TOGETHER; mode++) {
        kernel_workload works[2] = {{.format = ridge_format_find("q4_0")}, {.format = &ridge_format_f16}};
        for (size_t i = 0; i < 2; i++) {
            works[i].variant = ridge_ctx_select(engine.ctx, RIDGE_KERNEL_GEMM, works[i].format);
            works[i].shape = shape_of_gemm(1, 200, 512);
        }
        kernel_stage stage;
        assert_ok(stage_open(&stage, &engine, works, 2, mode, 1, &err));
        assert_true(works[0].digest != works[1].digest && works[0].error > 10 * works[1].error);
        for (size_t turn = 0; turn < 3; turn++) {
            kernel_workload *work = &works[turn % 2];
            workload_enter(work);
            workload_call(work, 3);
            assert_near(workload_error(work), work->error, 0);
            assert_int_equal(work->copies * work->stride >= 256 << 20, mode != WEIGHTS_HOT);
        }
        stage_close(&stage);
    }
    engine_close(&engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(median_has_the_sign_tests_interval),
        cmocka_unit_test(equals_raise_few_alarms),
        cmocka_unit_test(a_tenth_is_caught_either_way),
        cmocka_unit_test(what_the_control_shows_too_is_no_difference),
        cmocka_unit_test(every_side_has_its_turns_in_random_order),
        cmocka_unit_test(no_tuning_changes_a_bit),
        cmocka_unit_test(sides_of_two_formats_share_a_stage),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
