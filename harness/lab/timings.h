/* What `ridge kernels bench` has measured of one workload, and its report. */
#ifndef RIDGE_LAB_TIMINGS_H
#define RIDGE_LAB_TIMINGS_H

#include "harness/lab/counters.h"
#include "harness/lab/roofs.h"

typedef struct {
    kernel_workload *work;
    struct timing_run *run;
    char name[256];
    json_t *seconds; /* of one call, for each repetition */
    ridge_level level;
    moments peak_gops, read_gb_s; /* as sampled after its turns; none if it has no roofline */
    counter_reading counts[COUNTERS_MAX_EVENTS];
    uint64_t calls; /* that the counts cover */
} timing;

/* Adds the rows of those that have samples, and prints their table. no_counters says why there are none, or
 * is NULL. */
void timings_report(run_job *job, const timing *timings, size_t count, const char *no_counters);

#endif
