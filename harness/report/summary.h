/* The tables of `bench` and `eval`. They are made from the result alone, so the two cannot disagree. */
#ifndef RIDGE_REPORT_SUMMARY_H
#define RIDGE_REPORT_SUMMARY_H

#include "harness/report/result.h"

#include <stdbool.h>

/* A row for each case: size, speed and any quality. Then what bounds each phase. */
void summary_print_bench(FILE *stream, const run_result *result);

/* A row for each case and quality metric. */
void summary_print_eval(FILE *stream, const run_result *result);

/* A table for each case, with a row for each tensor. */
void summary_print_sensitivity(FILE *stream, const run_result *result);

/* What goes above a table: the model, the CPU, and the settings that all rows share. */
void summary_print_title(FILE *stream, const run_result *result);

/* What goes below it, if there is a task: the data and the reference. */
void summary_print_task(FILE *stream, const run_result *result);

/* A sentence for each phase, or several where cases differ in what bounds them. */
void summary_print_bounds(FILE *stream, const run_result *result);

/* A table for each case and phase whose operations were timed. */
void summary_print_operations(FILE *stream, const run_result *result);

/* With --draft, a row for each case that decodes: plain and speculative generation side by side. */
void summary_print_draft(FILE *stream, const run_result *result);

/* Looking things up in a result that has "cases". */

#define SUMMARY_NO_CASE SIZE_MAX /* the reference, when it is not among the cases */

size_t summary_cases(const run_result *result);

/* Borrowed; NULL if the case has no such row. */
json_t *summary_row(const run_result *result, size_t index, const char *metric);

/* The fields that may tell the cases apart, besides the recipe. The list ends with a NULL key. */
typedef struct {
    const char *key;
    const char *option; /* that sets it */
    bool decoders_only;
} summary_setting;
extern const summary_setting summary_settings[];

bool summary_varies(const run_result *result, const char *key);

typedef struct {
    char text[256];
} summary_text;

/* A field of a case, as text. */
summary_text summary_field(const run_result *result, size_t index, const char *key);

/* The recipe, and the settings that vary: "q4_0 -t 2". */
summary_text summary_label(const run_result *result, size_t index);

/* At least three significant digits, and no exponent. "-" for NaN. */
summary_text summary_figure(double value);

#endif
