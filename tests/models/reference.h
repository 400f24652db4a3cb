/* The values that the scripts in tests/reference recorded. */
#ifndef RIDGE_TESTS_REFERENCE_H
#define RIDGE_TESTS_REFERENCE_H

#include "tests/models/rig.h"

#include <jansson.h>

/* The array of cases in a file, never empty. The caller releases it with json_decref(). */
json_t *reference_load(const char *file);

/* A case's members. A string that is absent is NULL. */
const char *reference_string(const json_t *item, const char *key);
double reference_number(const json_t *item, const char *key);

/* A case's token ids, which the caller frees. */
int32_t *reference_tokens(const json_t *item, size_t *count);

/* Runs the case's first tokens, at most limit of them, and fails unless every value recorded for them is
 * within the case's tolerance. Only a decoder can be cut short. Returns the largest error. */
double reference_check(const rig *r, const json_t *item, size_t limit);

#endif
