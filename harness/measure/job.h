/* One run of a command: what was asked, and where its answers go. */
#ifndef RIDGE_MEASURE_JOB_H
#define RIDGE_MEASURE_JOB_H

#include "harness/measure/options.h"
#include "harness/report/result.h"

#include <ridge/progress.h>

typedef struct {
    const run_options *options;
    run_result *result;
    FILE *out; /* standard output, or a stream that discards when --json - or --csv - replaces the table */
    const ridge_progress *progress; /* never NULL, nor are its functions */
    bool check_failed;              /* set by a command to exit with status 1, after its result is saved */
    bool inconclusive;              /* likewise, with status 3 */
} run_job;

#endif
