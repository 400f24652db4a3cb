/* What a search found: in the result, and for people. */
#ifndef RIDGE_TUNE_REPORT_H
#define RIDGE_TUNE_REPORT_H

#include "harness/tune/space.h"

typedef struct {
    const tune_space *space;
    const search_outcome *outcome;
    const char *metric;
    double max_drop, budget, seconds;
} tune_findings;

/* Adds the rows and the section "tune". */
void tune_record(run_result *result, const tune_findings *found);

/* Call after tune_record(), whose command it prints. */
void tune_print(FILE *stream, const run_result *result, const tune_findings *found);

#endif
