/* The result of a command, in schema 1: see docs/results.md.
 *
 * Nothing here fails for want of memory, since main() gives Jansson an allocator that ends the program. */
#ifndef RIDGE_REPORT_RESULT_H
#define RIDGE_REPORT_RESULT_H

#include "harness/measure/stats.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* All members are borrowed from root, to which a command may add sections of its own. */
typedef struct {
    json_t *root, *machine, *warnings, *rows;
    json_t *flips; /* for --flipped: a list that is owned, and not part of root */
} run_result;

/* argv starts at the command's name. */
void result_init(run_result *result, int argc, char **argv);
void result_release(run_result *result);

/* Records a warning and prints it on standard error, unless it has been given already. */
__attribute__((format(printf, 2, 3))) void result_warn(run_result *result, const char *format, ...);

/* Each adds a row and returns it, borrowed, for more fields. The fields of about, which may be NULL, are
 * copied in: the model, the recipe and so on. */
json_t *result_add_estimate(run_result *result, json_t *about, const char *metric, const char *unit,
                            estimate figure);
json_t *result_add_value(run_result *result, json_t *about, const char *metric, const char *unit,
                         double value);
/* The mean of the samples, with its interval. That of positive samples stops at 0, and warns if very wide. */
json_t *result_add_samples(run_result *result, json_t *about, const char *metric, const char *unit,
                           const double *samples, size_t count);

/* JSON values from any input. NULL and what is not finite become null, and a byte that is not UTF-8 '?'. */
json_t *result_text(const char *text);
json_t *result_number(double value);

void result_set_text(json_t *object, const char *key, const char *text);
void result_set_number(json_t *object, const char *key, double value);
void result_set_count(json_t *object, const char *key, uint64_t count);

/* NaN, or "", for a field that is absent or null. object may be NULL. */
const char *result_get_text(const json_t *object, const char *key);
double result_get_number(const json_t *object, const char *key);

/* A failed write shows in the stream's error flag. */
void result_write_json(FILE *stream, const run_result *result);
void result_write_csv(FILE *stream, const run_result *result);
void result_write_flips_jsonl(FILE *stream, const run_result *result);
void result_write_flips_csv(FILE *stream, const run_result *result);

#endif
