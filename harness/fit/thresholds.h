/* Choosing the exits' thresholds together, from how they answer held-out inputs. */
#ifndef RIDGE_FIT_THRESHOLDS_H
#define RIDGE_FIT_THRESHOLDS_H

#include "models/encode/fitted.h"

/* One held-out input at each exit. */
typedef struct {
    double scores[RIDGE_MAX_EXITS];        /* the top one */
    uint32_t answers[RIDGE_MAX_EXITS + 1]; /* this and the next: after the exits' comes the full model's */
    double costs[RIDGE_MAX_EXITS + 1];
    size_t row; /* the caller's */
} exit_trial;

/* The first exit from `first` on that takes the input; n_exits if none does. */
size_t thresholds_stage(const exit_trial *trial, const double *thresholds, size_t first, size_t n_exits);

/* Sets fitted->settings and n_held_out. The first setting lets nothing out. Each of the others has the least
 *
 *   compute + price * expected disagreements
 *
 * for a price that falls from one to the next. The expectation comes from the scores alone, so no threshold
 * is bent around a known mistake, and the disagreements that are then counted are a fair test. */
ridge_status thresholds_choose(ridge_fitted *fitted, const exit_trial *trials, size_t count,
                               ridge_error *err);

#endif
