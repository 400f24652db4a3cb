/* `ridge eval --sensitivity`: what quantizing each tensor alone does. See docs/sensitivity.md. */
#ifndef RIDGE_MEASURE_SENSITIVITY_H
#define RIDGE_MEASURE_SENSITIVITY_H

#include "harness/measure/job.h"

/* Adds rows for each case and tensor to the job's result, the most harmful tensor first. */
ridge_status sensitivity_run(const run_job *job, ridge_error *err);

#endif
