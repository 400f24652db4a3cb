/* From the tests of all pairs to a verdict on each. */
#include "harness/compare/pairs.h"

#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIGNIFICANCE 0.05

static bool decides(const row_pair *pair)
{
    return pair->rule && pair->rule->decides;
}

static bool is_kind(const row_pair *pair, metric_kind kind)
{
    return pair->rule && pair->rule->kind == kind;
}

static int by_p(const void *left, const void *right)
{
    double a = (*(row_pair *const *)left)->found.p, b = (*(row_pair *const *)right)->found.p;
    return (a > b) - (a < b);
}

/* Holm's correction. The rows that decide are one family and the rest another, so that a long list of
 * operations cannot hide a regression. */
static ridge_status correct(const pair_list *pairs, bool deciding, ridge_error *err)
{
    row_pair **family = calloc(pairs->count + 1, sizeof *family);
    if (!family)
        return ridge_out_of_memory(err);
    size_t count = 0;
    for (row_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++)
        if (!isnan(pair->found.p) && strcmp(pair->found.test, "exact") != 0 && decides(pair) == deciding)
            family[count++] = pair;
    qsort(family, count, sizeof *family, by_p);
    double least = 0;
    for (size_t i = 0; i < count; i++)
        family[i]->found.p = least = fmin(1, fmax(least, family[i]->found.p * (double)(count - i)));
    free(family);
    return RIDGE_OK;
}

/* Prefill is taken to move with peak arithmetic, and decode with the read ceiling. */
static bool is_roof_of(const row_pair *roof, const row_pair *pair)
{
    const char *metric = result_get_text(pair->a, "metric");
    bool decode = strncmp(metric, "decode_", strlen("decode_")) == 0 ||
                  strcmp(result_get_text(pair->a, "phase"), "decode") == 0;
    return roof->a && roof->b && result_get_number(roof->a, "case") == result_get_number(pair->a, "case") &&
           strcmp(result_get_text(roof->a, "metric"), decode ? "read_gb_s" : "peak_gops") == 0;
}

/* How far a speed's own roofs moved in a direction (1 is up), as the logarithm of a ratio; at least 0. */
static double roof_drift(const pair_list *pairs, const row_pair *pair, double direction)
{
    double drift = 0;
    for (const row_pair *roof = pairs->items; roof < pairs->items + pairs->count; roof++)
        if (is_kind(roof, METRIC_ROOF) && is_roof_of(roof, pair))
            drift = fmax(drift, direction * log1p(roof->found.change.value));
    return drift;
}

static const char *verdict_of(const pair_list *pairs, const row_pair *pair, const compare_limits *limits)
{
    if (!pair->a || !pair->b)
        return pair->a ? "only in A" : "only in B";
    bool had = !isnan(result_get_number(pair->a, "value")), has = !isnan(result_get_number(pair->b, "value"));
    if (had && !has && is_kind(pair, METRIC_QUALITY))
        return "regression"; /* the score is no longer finite */
    if (isnan(pair->found.p))
        return had || has ? "untested" : "same";

    bool timed = is_kind(pair, METRIC_SPEED) || is_kind(pair, METRIC_SHARE) || is_kind(pair, METRIC_ROOF);
    double change = pair->found.change.value, threshold = timed ? limits->speed_threshold : limits->threshold;
    if (fabs(change) <= threshold)
        return "same";
    if (pair->found.p > SIGNIFICANCE)
        return strcmp(pair->found.test, "exact") == 0 ? "same" : "unclear";
    if (is_kind(pair, METRIC_ROOF))
        return "machine";
    if (!pair->rule || !pair->rule->better)
        return "changed";

    bool better = change * pair->rule->better > 0;
    double drift = is_kind(pair, METRIC_SPEED) ? roof_drift(pairs, pair, better ? 1 : -1) : 0;
    if (drift > 0 && fabs(log1p(change)) - drift <= fabs(log1p(copysign(threshold, change))))
        return "machine";
    return better ? "better" : decides(pair) ? "regression" : "worse";
}

static void add_row(run_result *result, const row_pair *pair, const char *verdict)
{
    const json_t *either = pair->a ? pair->a : pair->b;
    json_t *row = result_add_value(result, pair->identity, "", "", result_get_number(pair->b, "value"));
    result_set_text(row, "metric", result_get_text(either, "metric"));
    result_set_text(row, "unit", result_get_text(either, "unit"));
    result_set_number(row, "before", result_get_number(pair->a, "value"));
    result_set_number(row, "change", pair->found.change.value);
    result_set_number(row, "change_low", pair->found.change.low);
    result_set_number(row, "change_high", pair->found.change.high);
    result_set_text(row, "test", pair->found.test);
    result_set_number(row, "p", pair->found.p);
    result_set_text(row, "verdict", verdict);
}

/* Names the fields in which the files' first rows differ. */
static ridge_status fail_unrelated(const pair_list *pairs, size_t rows_of_a, ridge_error *err)
{
    const row_pair *a = &pairs->items[0], *b = &pairs->items[rows_of_a];
    char keys[256] = "";
    if (!json_equal(json_object_get(a->a, "metric"), json_object_get(b->b, "metric")))
        ridge_list_append(keys, sizeof keys, "metric");
    for (const char *const *key = pair_keys; *key; key++) {
        const json_t *ours = json_object_get(a->identity, *key), *theirs = json_object_get(b->identity, *key);
        if (ours != theirs && !json_equal(ours, theirs))
            ridge_list_append(keys, sizeof keys, *key);
    }
    return ridge_fail(err, RIDGE_INVALID, "the files have no row in common: their first rows differ in %s",
                      keys);
}

static ridge_status judge(run_result *result, const pair_list *pairs, const json_t *a, const json_t *b,
                          const compare_limits *limits, ridge_error *err)
{
    size_t paired = 0;
    for (row_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        if (!pair->a || !pair->b)
            continue;
        paired++;
        if (!is_kind(pair, METRIC_QUALITY) || conditions_same_data(a, b))
            pair->found = difference_test(pair->a, pair->b, pair->rule, limits->noise);
    }
    if (!paired)
        return fail_unrelated(pairs, json_array_size(json_object_get(a, "rows")), err);
    for (size_t i = 0; i < json_array_size(pairs->notes); i++)
        result_warn(result, "%s", json_string_value(json_array_get(pairs->notes, i)));
    conditions_warn(result, a, b);
    RIDGE_TRY(correct(pairs, true, err));
    RIDGE_TRY(correct(pairs, false, err));
    for (const row_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        const char *verdict = verdict_of(pairs, pair, limits);
        if (!pair->rule && strcmp(verdict, "changed") == 0)
            result_warn(result, "%s changed, and this version does not know which way is better",
                        result_get_text(pair->a, "metric"));
        add_row(result, pair, verdict);
    }
    return RIDGE_OK;
}

ridge_status compare_results(run_result *result, const json_t *a, const json_t *b,
                             const compare_limits *limits, ridge_error *err)
{
    json_object_set_new(result->root, "limits",
                        json_pack("{sf sf sf}", "speed_threshold", limits->speed_threshold, "threshold",
                                  limits->threshold, "noise", limits->noise));
    pair_list pairs;
    ridge_status status = pairs_match(&pairs, a, b, err);
    if (status == RIDGE_OK)
        status = judge(result, &pairs, a, b, limits, err);
    pairs_release(&pairs);
    return status;
}

size_t compare_count(const run_result *result, const char *verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(result->rows); i++)
        count += strcmp(result_get_text(json_array_get(result->rows, i), "verdict"), verdict) == 0;
    return count;
}
