/* Runs the ridge program, and looks into what it wrote. All that is returned lives until the test ends. */
#ifndef RIDGE_TESTS_PROGRAM_H
#define RIDGE_TESTS_PROGRAM_H

#include "tests/support/support.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    int status;
    const char *out, *err;
} outcome;

/* Standard input is empty, and standard output is captured, unless these name files for them. The
 * user's tuning is out of sight: config names a folder to stand for XDG_CONFIG_HOME. */
typedef struct {
    const char *in, *out, *config;
} redirection;

/* args ends with NULL. The hub is offline. */
outcome program_run(const char *const *args, redirection files);

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RIDGE(...) program_run(ARGS(__VA_ARGS__), (redirection){0})

/* The standard output of a run that must have succeeded. */
const char *program_output(outcome run);

/* The run must have ended with that status, no output, and one line of error that holds the words. */
void program_expect_error(outcome run, int status, const char *words);

void expect_contains(const char *text, const char *words);

/* Parses the first JSON value in the text. The caller releases it. */
json_t *parse_json(const char *text);

/* The result's first row of that metric for a case, or for no case if index is negative; or NULL. */
const json_t *find_row(const json_t *result, int index, const char *metric);

/* The value of a row that must be there. */
double row_value(const json_t *result, int index, const char *metric);

#endif
