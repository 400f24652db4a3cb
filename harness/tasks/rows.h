/* Choosing the rows of a data set that are used. */
#ifndef RIDGE_TASKS_ROWS_H
#define RIDGE_TASKS_ROWS_H

#include <ridge/error.h>

#include <stddef.h>
#include <stdint.h>

/* The two parts have no row in common, and with the same seed and share they make the whole. */
typedef enum {
    ROWS_WHOLE,
    ROWS_FIRST_PART,
    ROWS_SECOND_PART,
} row_part;

/* The steps apply in this order. Zero is the default of each field, and keeps every row. */
typedef struct {
    const char *subset; /* --subset: names of groups, with commas between */
    row_part part;
    double second_share; /* the size of the second part; 0 means a half */
    size_t sample;       /* --sample: so many at random, each group and label keeping its share */
    size_t limit;        /* --limit: the first so many */
    uint64_t seed;
} row_choice;

/* What a choice respects. Any may be NULL. Rows of one origin, such as copies or translations of a text, go
 * to the same part. */
typedef struct {
    const char *group, *label, *origin;
} row_traits;

/* Sets *chosen, which the caller frees even after a failure, to *count ascending indices below `available`.
 * traits may be NULL. A choice that leaves no row is refused. */
ridge_status rows_choose(size_t **chosen, size_t *count, const row_traits *traits, size_t available,
                         const row_choice *choice, ridge_error *err);

#endif
