/* Whether B is faster than A, on a machine whose speed drifts. See docs/lab.md.
 *
 * In each round A, B and a second A, the control, take a short turn each in random order. */
#ifndef RIDGE_LAB_DUEL_H
#define RIDGE_LAB_DUEL_H

#include "harness/lab/workloads.h"

enum {
    SIDE_A,
    SIDE_B,
    SIDE_CONTROL,
    SIDE_END
};

/* Fewer ratios than 6 have no 95% interval. */
#define DUEL_LEAST_ROUNDS 6
#define DUEL_MOST_ROUNDS 10000

typedef enum {
    DUEL_SAME, /* no difference was shown */
    DUEL_FASTER,
    DUEL_SLOWER,
} duel_verdict;

/* "no difference", "faster" or "slower". */
const char *duel_verdict_name(duel_verdict verdict);

typedef struct {
    size_t rounds;
    double seconds[SIDE_END]; /* of one call: the median */
    estimate speedup;         /* A's time over B's */
    estimate control;         /* A's time over the control's */
    duel_verdict verdict;     /* on B */
} duel_outcome;

/* The median of some values, which it sorts, with the sign test's interval of at least 95%. */
estimate duel_median(double *values, size_t count);

/* Judges the seconds that each side took in each round. */
duel_outcome duel_judge(const double (*seconds)[SIDE_END], size_t rounds);

typedef struct {
    void (*enter)(void *user, size_t side); /* before each turn, untimed */
    void (*run)(void *user, size_t side, uint64_t calls);
    void *user;
} duel_sides;

typedef struct {
    size_t rounds; /* if 0, as many as fit in the seconds, and at least 12 */
    double seconds;
    uint64_t seed; /* of the order of turns, and of a kernel's inputs */
} duel_budget;

ridge_status duel_run(duel_outcome *out, const duel_sides *sides, duel_budget budget, ridge_error *err);

/* Two kernels alone. The caller sets works[SIDE_A] and works[SIDE_B], which come back with what their first
 * runs showed, and without a stage. */
ridge_status duel_kernels(duel_outcome *out, kernel_workload works[SIDE_END], run_engine *engine, bool cold,
                          duel_budget budget, ridge_error *err);

#endif
