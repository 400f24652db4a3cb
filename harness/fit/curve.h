/* What a cascade is worth at each of several settings: the rows of a result, and their table. */
#ifndef RIDGE_FIT_CURVE_H
#define RIDGE_FIT_CURVE_H

#include "harness/measure/job.h"
#include "harness/tasks/decisions.h"
#include "models/encode/cascade.h"

/* A stage is an exit, or after those the full model. With zeroed options, the point is the full model's. */
typedef struct {
    ridge_cascade_options options;
    size_t count, agreeing, leaving[RIDGE_MAX_EXITS + 1];
    double cost, full_cost;
} curve_point;

static inline size_t curve_layers(const ridge_config *config, const ridge_fitted *fitted, size_t stage)
{
    return stage < fitted->n_exits ? fitted->exits[stage].layers : config->info.layers;
}

/* The fit's own agreement and a few around it, from the highest, less those that it cannot vouch for. */
real_list curve_agreements(const ridge_fitted *fitted);

void curve_count(curve_point *point, const ridge_config *config, const ridge_fitted *fitted, size_t tokens,
                 size_t stage, bool agrees);

/* Adds the point's rows. Returns a new copy of about that also names the point, for further rows. */
json_t *curve_add_point(run_result *result, json_t *about, const curve_point *point,
                        const ridge_config *config, const ridge_fitted *fitted);

/* Adds a row of f1_macro, with its delta if the set has a reference. *row is borrowed. */
ridge_status curve_add_f1(json_t **row, const run_job *job, json_t *about, const decision_set *set,
                          ridge_error *err);

/* A line for each point in the result. */
void curve_print(FILE *stream, const run_result *result);

/* `ridge eval` or, if timed, `ridge bench`, with --cascade. */
ridge_status curve_measure(const run_job *job, bool timed, ridge_error *err);

#endif
