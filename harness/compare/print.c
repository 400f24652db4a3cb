/* The table of a comparison, made from its result alone. */
#include "harness/compare/pairs.h"

#include "harness/report/summary.h"
#include "harness/report/table.h"
#include "kernels/core/common.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    text_style style;
    const char *meaning;
} verdicts[] = {
    {"regression", STYLE_BAD, "worse, significant and beyond the threshold"},
    {"worse", STYLE_WARNING, "likewise, in a figure that only explains others"},
    {"better", STYLE_GOOD, "significant and beyond the threshold"},
    {"changed", STYLE_WARNING, "neither way is better"},
    {"machine", STYLE_WARNING, "a roof moved, or a speed moved with its roof"},
    {"unclear", STYLE_PLAIN, "beyond the threshold, but within the noise"},
    {"untested", STYLE_PLAIN, "one sample, no value, or other data"},
    {"same", STYLE_PLAIN, "within the threshold; not listed if exact, or of one operation"},
    {"only in A", STYLE_WARNING, ""},
    {"only in B", STYLE_WARNING, ""},
};

static bool is_listed(const json_t *row)
{
    bool dull = json_object_get(row, "op") || strcmp(result_get_text(row, "test"), "exact") == 0;
    return !dull || strcmp(result_get_text(row, "verdict"), "same") != 0;
}

/* Whether the rows that have a field disagree on it. */
static bool varies(const json_t *rows, const char *key)
{
    const json_t *first = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *field = json_object_get(json_array_get(rows, i), key);
        if (first && field && !json_equal(first, field))
            return true;
        first = first ? first : field;
    }
    return false;
}

/* Words stand alone, and numbers follow their key: "q4_0 threads=2". */
static void add_name(text_table *table, const json_t *row, const json_t *keys)
{
    char name[1024] = "";
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));
        const json_t *field = json_object_get(row, key);
        bool word = json_is_string(field);
        if (field)
            snprintf(name + strlen(name), sizeof name - strlen(name), "%s%s%s%s", *name ? " " : "",
                     word ? "" : key, word ? "" : "=", value_text_of(field).text);
    }
    table_cell(table, "%s", name);
}

static void add_line(text_table *table, const json_t *row, const json_t *keys)
{
    double change = result_get_number(row, "change"), low = result_get_number(row, "change_low");
    add_name(table, row, keys);
    table_cell(table, "%s", result_get_text(row, "metric"));
    table_cell(table, "%s", summary_figure(result_get_number(row, "before")).text);
    table_cell(table, "%s", summary_figure(result_get_number(row, "value")).text);
    table_cell(table, isnan(change) ? "-" : "%+.1f%%", 100 * change);
    table_cell(table, isnan(low) ? "-" : "[%+.1f%%, %+.1f%%]", 100 * low,
               100 * result_get_number(row, "change_high"));
    table_cell(table, "%s", result_get_text(row, "verdict"));
    for (size_t i = 0; i < RIDGE_COUNT(verdicts); i++)
        if (strcmp(verdicts[i].name, result_get_text(row, "verdict")) == 0)
            table_style(table, verdicts[i].style);
}

void compare_print(FILE *stream, const run_result *result)
{
    json_t *keys = json_array();
    for (const char *const *key = pair_keys; *key; key++)
        if (varies(result->rows, *key) || strcmp(*key, "quant") == 0 || strcmp(*key, "variant") == 0)
            json_array_append_new(keys, json_string(*key));

    static const char *const headings[] = {"row", "metric", "A", "B", "change", "95% interval", "verdict"};
    text_table table = {0};
    for (size_t i = 0; i < json_array_size(result->rows); i++) {
        if (!is_listed(json_array_get(result->rows, i)))
            continue;
        for (size_t c = table.n_columns; c < RIDGE_COUNT(headings); c++)
            table_column(&table, NULL, headings[c], c >= 2 && c <= 5 ? ALIGN_RIGHT : ALIGN_LEFT);
        add_line(&table, json_array_get(result->rows, i), keys);
    }
    json_decref(keys);
    if (table.n_columns) {
        table_print(stream, &table);
        fputc('\n', stream);
    }
    for (size_t i = 0; i < RIDGE_COUNT(verdicts); i++) {
        size_t count = compare_count(result, verdicts[i].name);
        if (count || i == 0)
            fprintf(stream, "%4zu %s%s%s\n", count, verdicts[i].name, *verdicts[i].meaning ? ": " : "",
                    verdicts[i].meaning);
    }
}
