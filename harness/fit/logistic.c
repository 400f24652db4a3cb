#include "harness/fit/logistic.h"

#include "harness/fit/lbfgs.h"
#include "harness/fit/scaler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLICES = 16,     /* rows are summed in this many parts, however many threads there are */
    PENALTIES = 13,  /* from 1 down to 1e-6 */
    MAX_STEPS = 300, /* for each */
};

typedef struct {
    const training_set *data;
    ridge_ctx *ctx;
    size_t size; /* of the weights */
    double penalty;
    bool all_rows;
    ridge_readout readout; /* at the point being tried */
    float *logits;
    float *gradients; /* [SLICES, size] */
    double losses[SLICES];
    column_scale *columns;
    double *point, *best;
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

/* Sets the row's logits and returns its loss. Adds to gradient, unless that is NULL. */
static double visit_row(float *gradient, const regression *r, size_t row)
{
    const training_set *p = r->data;
    const float *features = p->features + row * p->inputs, *targets = p->targets + row * p->classes;
    float *logits = r->logits + row * p->classes;
    ridge_readout_apply(logits, &r->readout, features);
    const double log_sum = logistic_log_sum(logits, p->classes, 1);
    double loss = 0;
    for (size_t c = 0; c < p->classes; c++) {
        loss += targets[c] * (log_sum - logits[c]);
        const float error = (float)(exp(logits[c] - log_sum) - targets[c]);
        if (gradient && fabsf(error) > 1e-12F) { /* denormals are slow */
            floats_add_scaled(gradient + c * (p->inputs + 1), error, features, p->inputs);
            gradient[c * (p->inputs + 1) + p->inputs] += error;
        }
    }
    return loss;
}

static void visit_slice(void *arg, size_t slice, size_t thread)
{
    (void)thread;
    regression *r = arg;
    const training_set *p = r->data;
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
    const training_set *p = r->data;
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
    const lbfgs_problem problem = {r->size, evaluate, r, MAX_STEPS, 1e-4};
    return lbfgs_minimize(x, &problem, err);
}

/* Also sets the logits of every row. */
static double held_out_loss(regression *r, const double *x)
{
    double loss = 0;
    move_to(r, x);
    for (size_t row = 0; row < r->data->rows; row++)
        loss += visit_row(NULL, r, row) * r->data->held_out[row];
    return loss;
}

/* Lowers the penalty, each fit starting from the last, until the held-out rows stop gaining. */
static ridge_status choose_penalty(regression *r, ridge_error *err)
{
    const double given = r->penalty;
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

static ridge_status fit(float *logits, regression *r, ridge_error *err)
{
    const training_set *p = r->data;
    scaler_apply(r->columns, p->features, p->rows, p->inputs);
    RIDGE_TRY(choose_penalty(r, err));
    held_out_loss(r, r->best);
    memcpy(logits, r->logits, p->rows * p->classes * sizeof *logits);
    r->all_rows = true;
    RIDGE_TRY(solve(r->best, r, err));
    move_to(r, r->best);
    scaler_fold(&r->readout, r->columns);
    return RIDGE_OK;
}

ridge_status logistic_fit(ridge_readout *out, float *logits, double *penalty, ridge_ctx *ctx,
                          const training_set *data, ridge_error *err)
{
    const size_t size = data->classes * (data->inputs + 1);
    regression r = {.data = data,
                    .penalty = *penalty,
                    .ctx = ctx,
                    .size = size,
                    .readout = {data->inputs, data->classes, calloc(size, sizeof(float))},
                    .logits = calloc(data->rows, data->classes * sizeof(float)),
                    .gradients = calloc(size, SLICES * sizeof(float)),
                    .columns = calloc(data->inputs, sizeof(column_scale)),
                    .point = calloc(size, sizeof(double)),
                    .best = calloc(size, sizeof(double))};
    const bool whole = r.readout.weights && r.logits && r.gradients && r.columns && r.point && r.best;
    const ridge_status status = whole ? fit(logits, &r, err) : ridge_out_of_memory(err);
    if (status == RIDGE_OK) {
        *out = r.readout;
        *penalty = r.penalty;
    } else {
        free(r.readout.weights);
    }
    free(r.logits);
    free(r.gradients);
    free(r.columns);
    free(r.point);
    free(r.best);
    return status;
}
