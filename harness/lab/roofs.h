/* The two roofs over a stage's workloads, sampled between their turns. */
#ifndef RIDGE_LAB_ROOFS_H
#define RIDGE_LAB_ROOFS_H

#include "harness/lab/workloads.h"

#include <ridge/bandwidth.h>
#include <ridge/peak.h>

typedef struct {
    double value, taken; /* the last sample, and when */
} roof_sample;

/* The caller sets engine and stage, and zeroes the rest. */
typedef struct {
    run_engine *engine;
    const kernel_stage *stage;
    ridge_peak *peak;
    roof_sample peaks[RIDGE_ARITH_END];
    /* For L1 and L2, and then for each size of weights, in steps of half an octave. */
    struct {
        ridge_reader *reader;
        roof_sample sample;
    } ceilings[128];
} kernel_roofs;

/* Makes what a workload's roofs need. Release them whether or not this succeeds. */
ridge_status roofs_prepare(kernel_roofs *roofs, kernel_workload *work, ridge_error *err);
void roofs_release(kernel_roofs *roofs);

/* The nearest level that can hold all that the workload cycles through. */
ridge_level roofs_level(const kernel_roofs *roofs, const kernel_workload *work);

/* GOP/s and GB/s, measured now unless a sample is under half a second old. */
double roofs_peak(kernel_roofs *roofs, const kernel_workload *work);
double roofs_ceiling(kernel_roofs *roofs, const kernel_workload *work);

/* The kind of arithmetic that a workload does. */
ridge_arith roofs_arith(const kernel_workload *work);

#endif
