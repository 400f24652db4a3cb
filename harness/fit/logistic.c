#include "harness/fit/logistic.h"

#include "harness/fit/lbfgs.h"
#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLICES = 16,    /* rows are summed in this many parts, however many threads there are */
    PENALTIES = 13, /* from 1 down to 1e-6 */
};

typedef struct {
    const logistic_problem *problem;
    ridge_ctx *ctx;
    size_t size; /* of the weights */
    double penalty;
    bool all_rows;
    ridge_readout readout; /* at the point being tried */
    float *logits;
    float *gradients; /* [SLICES, size] */
    double losses[SLICES];
    double *means, *scales, *point, *best;
} regression;

double logistic_log_sum(const float *logits, size_t count, double scale)
{
    double top = logits[0], sum = 0;
    for (size_t i = 1; i < count; i++)
        top = fmax(top, logits[i]);
    for (size_t i = 0; i < count; i++)
        sum += exp(scale * (logits[i] - top));
    return scale * top + log(sum);
}

static void standardize(regression *r)
{
    const logistic_problem *p = r->problem;
    float *const end = p->features + p->rows * p->inputs;
    for (const float *row = p->features; row < end; row += p->inputs)
        for (size_t i = 0; i < p->inputs; i++)
            r->means[i] += row[i] / (double)p->rows;
    for (const float *row = p->features; row < end; row += p->inputs)
        for (size_t i = 0; i < p->inputs; i++)
            r->scales[i] += (row[i] - r->means[i]) * (row[i] - r->means[i]);
    for (size_t i = 0; i < p->inputs; i++) {
        const double deviation = sqrt(r->scales[i] / (double)p->rows);
        /* A feature that varies only by rounding says nothing. */
        r->scales[i] = deviation > 1e-6 * fabs(r->means[i]) + 1e-12 ? 1 / deviation : 0;
    }
    for (float *row = p->features; row < end; row += p->inputs)
        for (size_t i = 0; i < p->inputs; i++)
            row[i] = (float)((row[i] - r->means[i]) * r->scales[i]);
}

static void add_scaled(float *restrict y, float scale, const float *restrict x, size_t count)
{
    size_t i = 0;
    for (; i + 16 <= count; i += 16)
        RIDGE_EACH (lane, 16)
            y[i + lane] += scale * x[i + lane];
    for (; i < count; i++)
        y[i] += scale * x[i];
}

/* Sets the row's logits and returns its loss. Adds to gradient, unless that is NULL. */
static double visit_row(float *gradient, const regression *r, size_t row)
{
    const logistic_problem *p = r->problem;
    const float *features = p->features + row * p->inputs, *targets = p->targets + row * p->classes;
    float *logits = r->logits + row * p->classes;
    ridge_readout_apply(logits, &r->readout, features);
    const double log_sum = logistic_log_sum(logits, p->classes, 1);
    double loss = 0;
    for (size_t c = 0; c < p->classes; c++) {
        loss += targets[c] * (log_sum - logits[c]);
        const float error = (float)(exp(logits[c] - log_sum) - targets[c]);
        if (gradient && fabsf(error) > 1e-12F) { /* denormals are slow */
            add_scaled(gradient + c * (p->inputs + 1), error, features, p->inputs);
            gradient[c * (p->inputs + 1) + p->inputs] += error;
        }
    }
    return loss;
}

static void visit_slice(void *arg, size_t slice, size_t thread)
{
    (void)thread;
    regression *r = arg;
    const logistic_problem *p = r->problem;
    float *gradient = memset(r->gradients + slice * r->size, 0, r->size * sizeof *gradient);
    double loss = 0;
    for (size_t row = p->rows * slice / SLICES; row < p->rows * (slice + 1) / SLICES; row++)
        if (r->all_rows || !p->held_out[row])
            loss += visit_row(gradient, r, row);
    r->losses[slice] = loss;
}

static void move_to(regression *r, const double *x)
{
    for (size_t i = 0; i < r->size; i++)
        r->readout.weights[i] = (float)x[i];
}

static double evaluate(double *gradient, const double *x, void *user)
{
    regression *r = user;
    const logistic_problem *p = r->problem;
    move_to(r, x);
    ridge_parallel_for(r->ctx, SLICES, visit_slice, r);
    double rows = 0, value = 0;
    for (size_t row = 0; row < p->rows; row++)
        rows += r->all_rows || !p->held_out[row];
    for (size_t slice = 0; slice < SLICES; slice++)
        value += r->losses[slice] / rows;
    for (size_t i = 0; i < r->size; i++) {
        const double penalty = i % (p->inputs + 1) == p->inputs ? 0 : r->penalty;
        double sum = 0;
        for (size_t slice = 0; slice < SLICES; slice++)
            sum += r->gradients[slice * r->size + i];
        gradient[i] = sum / rows + penalty * x[i];
        value += penalty / 2 * x[i] * x[i];
    }
    return value;
}

static ridge_status solve(double *x, regression *r, ridge_error *err)
{
    const lbfgs_problem problem = {r->size, evaluate, r, r->problem->max_steps, 1e-4};
    return lbfgs_minimize(x, &problem, err);
}

/* Also sets the logits of every row. */
static double held_out_loss(regression *r, const double *x)
{
    double loss = 0;
    move_to(r, x);
    for (size_t row = 0; row < r->problem->rows; row++)
        loss += visit_row(NULL, r, row) * r->problem->held_out[row];
    return loss;
}

/* Lowers the penalty, each fit starting from the last, until the held-out rows stop gaining. */
static ridge_status choose_penalty(regression *r, ridge_error *err)
{
    const double given = r->problem->penalty;
    double least = INFINITY, chosen = 1;
    for (int i = 0; i < (given > 0 ? 1 : PENALTIES); i++) {
        r->penalty = given > 0 ? given : pow(10, -0.5 * i);
        RIDGE_TRY(solve(r->point, r, err));
        const double loss = held_out_loss(r, r->point);
        if (!(loss < least))
            break;
        least = loss;
        chosen = r->penalty;
        memcpy(r->best, r->point, r->size * sizeof *r->best);
    }
    r->penalty = chosen;
    return RIDGE_OK;
}

/* Folds the standardizing into the weights. */
static void unstandardize(regression *r)
{
    const size_t inputs = r->problem->inputs;
    for (size_t row = 0; row < r->size; row += inputs + 1) {
        float *weights = r->readout.weights + row;
        double bias = r->best[row + inputs];
        for (size_t i = 0; i < inputs; i++) {
            weights[i] = (float)(r->best[row + i] * r->scales[i]);
            bias -= weights[i] * r->means[i];
        }
        weights[inputs] = (float)bias;
    }
}

static ridge_status fit(float *logits, regression *r, ridge_error *err)
{
    const logistic_problem *p = r->problem;
    standardize(r);
    RIDGE_TRY(choose_penalty(r, err));
    held_out_loss(r, r->best);
    memcpy(logits, r->logits, p->rows * p->classes * sizeof *logits);
    r->all_rows = true;
    if (p->refit)
        RIDGE_TRY(solve(r->best, r, err));
    unstandardize(r);
    return RIDGE_OK;
}

ridge_status logistic_fit(ridge_readout *out, float *logits, double *penalty, ridge_ctx *ctx,
                          const logistic_problem *problem, ridge_error *err)
{
    const size_t size = problem->classes * (problem->inputs + 1);
    regression r = {.problem = problem,
                    .ctx = ctx,
                    .size = size,
                    .readout = {problem->inputs, problem->classes, calloc(size, sizeof(float))},
                    .logits = calloc(problem->rows, problem->classes * sizeof(float)),
                    .gradients = calloc(size, SLICES * sizeof(float)),
                    .means = calloc(problem->inputs, sizeof(double)),
                    .scales = calloc(problem->inputs, sizeof(double)),
                    .point = calloc(size, sizeof(double)),
                    .best = calloc(size, sizeof(double))};
    const bool whole =
        r.readout.weights && r.logits && r.gradients && r.means && r.scales && r.point && r.best;
    const ridge_status status = whole ? fit(logits, &r, err) : ridge_out_of_memory(err);
    if (status == RIDGE_OK) {
        *out = r.readout;
        *penalty = r.penalty;
    } else {
        free(r.readout.weights);
    }
    free(r.logits);
    free(r.gradients);
    free(r.means);
    free(r.scales);
    free(r.point);
    free(r.best);
    return status;
}
