/* Minimizing a smooth convex function by L-BFGS (Nocedal 1980), with a backtracking line search. */
#ifndef RIDGE_FIT_LBFGS_H
#define RIDGE_FIT_LBFGS_H

#include <ridge/error.h>

#include <stddef.h>

typedef struct {
    size_t size;
    /* Returns the value at x, and writes the gradient there. */
    double (*evaluate)(double *gradient, const double *x, void *user);
    void *user;
    size_t max_steps;
    double tolerance; /* it stops once no part of the gradient is larger */
} lbfgs_problem;

/* x is where to start, and becomes the best point found. */
ridge_status lbfgs_minimize(double *x, const lbfgs_problem *problem, ridge_error *err);

#endif
