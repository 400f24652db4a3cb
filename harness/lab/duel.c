#include "harness/lab/duel.h"

#include "kernels/core/common.h"
#include "kernels/core/random.h"

#include <ridge/clock.h>

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* Long beside the clock and the waking of threads; short beside a neighbour's bursts and a time slice. */
#define TURN_SECONDS 0.0004
#define ENOUGH_ROUNDS 12
/* The alignment of code alone can make a smaller difference. */
#define LEAST_DIFFERENCE 0.01

const char *duel_verdict_name(duel_verdict verdict)
{
    return verdict == DUEL_FASTER ? "faster" : verdict == DUEL_SLOWER ? "slower" : "no difference";
}

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Each value is below the true median with a chance of a half, so the number that are is binomial. */
estimate duel_median(double *values, size_t count)
{
    assert(count > 0);
    qsort(values, count, sizeof *values, by_value);
    size_t outside = 0;
    double log_chance = -(double)count * M_LN2, tail = exp(log_chance);
    while (tail <= 0.025) {
        log_chance += log((double)(count - outside) / (double)(outside + 1));
        tail += exp(log_chance);
        outside++;
    }
    double median = (values[(count - 1) / 2] + values[count / 2]) / 2;
    return outside ? (estimate){median, values[outside - 1], values[count - outside]}
                   : (estimate){median, NAN, NAN};
}

duel_outcome duel_judge(const double (*seconds)[SIDE_END], size_t rounds)
{
    assert(rounds <= DUEL_MOST_ROUNDS);
    duel_outcome out = {.rounds = rounds};
    double values[DUEL_MOST_ROUNDS];
    for (size_t side = 0; side < SIDE_END; side++) {
        for (size_t i = 0; i < rounds; i++)
            values[i] = seconds[i][side];
        out.seconds[side] = duel_median(values, rounds).value;
        for (size_t i = 0; i < rounds; i++)
            values[i] = seconds[i][SIDE_A] / seconds[i][side];
        if (side != SIDE_A)
            *(side == SIDE_B ? &out.speedup : &out.control) = duel_median(values, rounds);
    }
    /* A difference is real if its interval leaves out 1, and it is more than A may differ from itself. */
    double noise = fmax(1 + LEAST_DIFFERENCE, fmax(out.control.high, 1 / out.control.low));
    if (out.speedup.low > 1 && out.speedup.value > noise)
        out.verdict = DUEL_FASTER;
    if (out.speedup.high < 1 && out.speedup.value < 1 / noise)
        out.verdict = DUEL_SLOWER;
    return out;
}

static double take_turn(const duel_sides *sides, size_t side, uint64_t calls)
{
    sides->enter(sides->user, side);
    double began = ridge_now();
    sides->run(sides->user, side, calls);
    return fmax(ridge_now() - began, 1e-9) / (double)calls;
}

/* Every side makes the same number of calls, so that a turn's overhead weighs the same on each. */
static uint64_t calls_a_turn(const duel_sides *sides)
{
    double best[SIDE_END];
    for (size_t side = 0; side < SIDE_END; side++) {
        double first = take_turn(sides, side, 1);
        best[side] = fmin(first, take_turn(sides, side, 1));
    }
    return (uint64_t)ceil(TURN_SECONDS / sqrt(best[SIDE_A] * best[SIDE_B]));
}

ridge_status duel_run(duel_outcome *out, const duel_sides *sides, duel_budget budget, ridge_error *err)
{
    static const uint8_t orders[][SIDE_END] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                               {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    size_t least = budget.rounds ? budget.rounds : ENOUGH_ROUNDS;
    size_t most = budget.rounds ? budget.rounds : DUEL_MOST_ROUNDS, rounds = 0;
    double(*seconds)[SIDE_END] = calloc(most, sizeof *seconds);
    if (!seconds)
        return ridge_out_of_memory(err);
    ridge_random random = {budget.seed};
    uint64_t calls = calls_a_turn(sides);
    for (double end = ridge_now() + budget.seconds; rounds < least || (rounds < most && ridge_now() < end);
         rounds++) {
        const uint8_t *order = orders[ridge_random_below(&random, RIDGE_COUNT(orders))];
        for (size_t i = 0; i < SIDE_END; i++)
            seconds[rounds][order[i]] = take_turn(sides, order[i], calls);
    }
    *out = duel_judge((const double(*)[SIDE_END])seconds, rounds);
    free(seconds);
    return RIDGE_OK;
}

static void enter_kernel(void *user, size_t side)
{
    kernel_workload *work = (kernel_workload *)user + side;
    workload_enter(work);
    workload_call(work, work->stage->mode == WEIGHTS_HOT);
}

static void run_kernel(void *user, size_t side, uint64_t calls)
{
    workload_call((kernel_workload *)user + side, calls);
}

ridge_status duel_kernels(duel_outcome *out, kernel_workload works[SIDE_END], run_engine *engine, bool cold,
                          duel_budget budget, ridge_error *err)
{
    works[SIDE_CONTROL] = works[SIDE_A];
    kernel_stage stage;
    weights_mode mode = cold && workload_streams(works) ? WEIGHTS_COLD_TOGETHER : WEIGHTS_HOT;
    ridge_status status = stage_open(&stage, engine, works, SIDE_END, mode, budget.seed, err);
    if (status == RIDGE_OK)
        status = duel_run(out, &(duel_sides){enter_kernel, run_kernel, works}, budget, err);
    stage_close(&stage);
    for (size_t side = 0; side < SIDE_END; side++)
        works[side].stage = NULL;
    return status;
}
