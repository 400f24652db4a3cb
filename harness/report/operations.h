/* The record of which variant runs each operation. */
#ifndef RIDGE_REPORT_OPERATIONS_H
#define RIDGE_REPORT_OPERATIONS_H

#include "harness/measure/options.h"
#include "harness/report/result.h"

#include <ridge/cost.h>

/* Appends an object for each entry of the tally to a JSON array. */
void operations_append(json_t *operations, const char *phase, const ridge_tally *tally);

/* A new array of the labels of the operations that are of a forced variant's kind, and run on one that was
 * not forced. It warns of these, and of a forced variant that runs nothing. */
json_t *operations_not_forced(run_result *result, const json_t *operations, const ridge_registry *registry,
                              const kernel_set *forced, const char *recipe);

#endif
