/* The tables of `ridge probe`. */
#ifndef RIDGE_REPORT_PROBE_H
#define RIDGE_REPORT_PROBE_H

#include "harness/report/result.h"

/* Prints what probe_measure() has put in a result. */
void probe_print(FILE *stream, const run_result *result);

#endif
