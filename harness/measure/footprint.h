/* Peak memory, from a process that has run one case and nothing else. */
#ifndef RIDGE_MEASURE_FOOTPRINT_H
#define RIDGE_MEASURE_FOOTPRINT_H

#include "harness/measure/plan.h"

/* The most bytes that this process has had resident. */
double footprint_of_self(void);

/* Loads the case and runs each phase once, in a child. Call it before any engine is open or model loaded. */
ridge_status footprint_of_case(double *bytes, run_plan *plan, const plan_case *one, ridge_error *err);

#endif
