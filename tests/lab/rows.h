/* Finding the lab's rows in a result. */
#ifndef RIDGE_TESTS_LAB_ROWS_H
#define RIDGE_TESTS_LAB_ROWS_H

#include "harness/report/result.h"
#include "tests/harness/program.h"

#include <stdlib.h>
#include <string.h>

/* The first row of a metric whose field has that text, or NULL. */
static inline const json_t *row_if_any(const json_t *result, const char *metric, const char *field,
                                       const char *text)
{
    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(result_get_text(row, "metric"), metric) == 0 &&
            strcmp(result_get_text(row, field), text) == 0)
            return row;
    }
    return NULL;
}

static inline const json_t *row_where(const json_t *result, const char *metric, const char *field,
                                      const char *text)
{
    const json_t *row = row_if_any(result, metric, field, text);
    if (!row)
        test_fail("no row of %s has %s '%s'", metric, field, text);
    return row;
}

static inline double value_where(const json_t *result, const char *metric, const char *field,
                                 const char *text)
{
    return result_get_number(row_where(result, metric, field, text), "value");
}

#endif
