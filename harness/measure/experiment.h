/* Carries out a plan: size, speed against the roofs, and quality. See docs/method.md. */
#ifndef RIDGE_MEASURE_EXPERIMENT_H
#define RIDGE_MEASURE_EXPERIMENT_H

#include "harness/measure/plan.h"

/* Adds every case's rows, and the machine, to the job's result. */
ridge_status experiment_run(run_plan *plan, ridge_error *err);

/* Opens a plan for the job, runs it and closes it. */
ridge_status experiment_run_job(const run_job *job, bool timed, ridge_error *err);

#endif
