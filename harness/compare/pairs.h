/* The steps of a comparison. */
#ifndef RIDGE_COMPARE_PAIRS_H
#define RIDGE_COMPARE_PAIRS_H

#include "harness/compare/compare.h"

typedef enum {
    METRIC_SPEED,   /* a rate or a time: it moves with the machine */
    METRIC_SHARE,   /* timed too, but over a roof that was measured beside it */
    METRIC_ROOF,    /* describes the machine */
    METRIC_QUALITY, /* a score on a task */
    METRIC_EXACT,   /* the same in every run */
} metric_kind;

typedef struct {
    const char *pattern; /* of its name, as the shell's */
    metric_kind kind;
    int better;   /* 1 if higher is, -1 if lower is, and 0 if neither */
    bool decides; /* whether getting worse is a regression; if not, the metric only explains one */
    double slack; /* a difference that means nothing, in its unit */
} metric_rule;

/* NULL for a metric that this version does not know. */
const metric_rule *metric_rule_of(const char *metric);

/* What a test says of a pair. */
typedef struct {
    const char *test; /* "samples", "intervals" or "exact"; NULL if there could be none */
    estimate change;  /* B / A - 1 */
    double p;
} difference;

typedef struct {
    const json_t *a, *b; /* one may be NULL */
    json_t *identity;    /* the fields that name it, but for the metric */
    const metric_rule *rule;
    difference found;
} row_pair;

typedef struct {
    row_pair *items;
    size_t count;
    json_t *notes; /* a list of warnings about how they were paired */
} pair_list;

/* The fields that may name a row. The list ends with NULL. */
extern const char *const pair_keys[];

/* In A's order, then the rows that only B has. Release the list even on failure. */
ridge_status pairs_match(pair_list *out, const json_t *a, const json_t *b, ridge_error *err);
void pairs_release(pair_list *pairs);

difference difference_test(const json_t *a, const json_t *b, const metric_rule *rule, double noise);

/* Warns if the machines, builds, weights, data or protocols differ, and passes on the files' own warnings. */
void conditions_warn(run_result *result, const json_t *a, const json_t *b);

/* Whether both files were scored on the same items, or ran the same weights. */
bool conditions_same_data(const json_t *a, const json_t *b);
bool conditions_same_weights(const json_t *a, const json_t *b);

/* A JSON value in a message or a cell: a string without its quotes, and "none" for null or NULL. */
typedef struct {
    char text[200];
} value_text;
value_text value_text_of(const json_t *value);

#endif
