/* The machine's ceilings, as rows of a result. */
#ifndef RIDGE_MEASURE_PROBE_H
#define RIDGE_MEASURE_PROBE_H

#include "harness/measure/job.h"

/* Adds clock_ghz, read_gb_s and peak_gops for each thread count of the options, and DRAM's read_gb_s for the
 * powers of two below the largest, in order of threads. Describes the machine too. */
ridge_status probe_measure(run_job *job, ridge_error *err);

#endif
