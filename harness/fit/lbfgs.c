#include "harness/fit/lbfgs.h"

#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    HISTORY = 16,
    MAX_HALVINGS = 20,
};

typedef struct {
    size_t size, pairs;      /* pair i is at i % HISTORY, until it is overwritten */
    double *moves, *changes; /* [HISTORY, size]: of x, and of the gradient */
    double curvatures[HISTORY];
    double *gradient, *direction, *trial, *trial_gradient;
} search;

static double dot(const double *a, const double *b, size_t size)
{
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_scaled(double *y, double scale, const double *x, size_t size)
{
    for (size_t i = 0; i < size; i++)
        y[i] += scale * x[i];
}

/* direction = the estimate of the inverse Hessian, times the gradient: the two-loop recursion. */
static void choose_direction(search *s)
{
    const size_t n = s->size, oldest = s->pairs - ridge_min(s->pairs, HISTORY);
    double shares[HISTORY] = {0}, scale = 1 / fmax(1, sqrt(dot(s->gradient, s->gradient, n)));
    memcpy(s->direction, s->gradient, n * sizeof(double));
    for (size_t i = s->pairs; i-- > oldest;) {
        const size_t at = i % HISTORY;
        const double *change = s->changes + at * n;
        shares[at] = dot(s->moves + at * n, s->direction, n) / s->curvatures[at];
        add_scaled(s->direction, -shares[at], change, n);
        if (i + 1 == s->pairs)
            scale = s->curvatures[at] / dot(change, change, n);
    }
    for (size_t i = 0; i < n; i++)
        s->direction[i] *= scale;
    for (size_t i = oldest; i < s->pairs; i++) {
        const size_t at = i % HISTORY;
        const double share = dot(s->changes + at * n, s->direction, n) / s->curvatures[at];
        add_scaled(s->direction, shares[at] - share, s->moves + at * n, n);
    }
}

/* Finds a trial point that is lower by enough. There is none once rounding hides the slope. */
static bool descend(search *s, double *value, const double *x, const lbfgs_problem *problem)
{
    const double slope = dot(s->gradient, s->direction, s->size);
    for (int halvings = 0; halvings < MAX_HALVINGS; halvings++) {
        const double step = ldexp(1, -halvings);
        memcpy(s->trial, x, s->size * sizeof *x);
        add_scaled(s->trial, -step, s->direction, s->size);
        const double found = problem->evaluate(s->trial_gradient, s->trial, problem->user);
        if (found < *value - 1e-4 * step * slope) {
            *value = found;
            return true;
        }
    }
    return false;
}

/* Moves to the trial point. Returns whether the function curved upwards on the way, as it must. */
static bool advance(search *s, double *x)
{
    const size_t n = s->size, at = s->pairs++ % HISTORY;
    double *move = s->moves + at * n, *change = s->changes + at * n;
    for (size_t i = 0; i < n; i++) {
        move[i] = s->trial[i] - x[i];
        change[i] = s->trial_gradient[i] - s->gradient[i];
        x[i] = s->trial[i];
        s->gradient[i] = s->trial_gradient[i];
    }
    s->curvatures[at] = dot(move, change, n);
    return s->curvatures[at] > 0;
}

static bool is_flat(const search *s, double tolerance)
{
    for (size_t i = 0; i < s->size; i++)
        if (fabs(s->gradient[i]) > tolerance)
            return false;
    return true;
}

ridge_status lbfgs_minimize(double *x, const lbfgs_problem *problem, ridge_error *err)
{
    const size_t n = problem->size;
    double *memory = calloc(n, (4 + 2 * HISTORY) * sizeof *memory);
    if (!memory)
        return ridge_out_of_memory(err);
    search s = {.size = n,
                .gradient = memory,
                .direction = memory + n,
                .trial = memory + 2 * n,
                .trial_gradient = memory + 3 * n,
                .moves = memory + 4 * n,
                .changes = memory + (4 + HISTORY) * n};
    double value = problem->evaluate(s.gradient, x, problem->user);
    while (s.pairs < problem->max_steps && !is_flat(&s, problem->tolerance)) {
        choose_direction(&s);
        if (!descend(&s, &value, x, problem) || !advance(&s, x))
            break;
    }
    free(memory);
    return RIDGE_OK;
}
