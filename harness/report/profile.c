/* The tables of `bench --ops`. An operation's rows are neighbours, and start with op_time_ms. */
#include "harness/report/summary.h"

#include "harness/report/table.h"
#include "kernels/core/common.h"

#include <math.h>
#include <string.h>

static bool is_metric(const json_t *row, const char *metric)
{
    return strcmp(result_get_text(row, "metric"), metric) == 0;
}

/* A figure of the operation whose rows start at first; NaN if it has none. */
static double figure_of(const json_t *rows, size_t first, const char *metric)
{
    for (size_t i = first + 1; i < json_array_size(rows) && !is_metric(json_array_get(rows, i), "op_time_ms");
         i++)
        if (is_metric(json_array_get(rows, i), metric))
            return result_get_number(json_array_get(rows, i), "value");
    return NAN;
}

static void add_text(text_table *table, const json_t *row, const char *key)
{
    table_cell(table, "%s", *result_get_text(row, key) ? result_get_text(row, key) : "-");
}

static void add_amount(text_table *table, double amount)
{
    table_cell(table, "%s", summary_figure(amount > 0 ? amount : NAN).text);
}

static void add_line(text_table *table, const json_t *rows, size_t first)
{
    const json_t *time = json_array_get(rows, first);
    double calls = result_get_number(time, "calls"), share = figure_of(rows, first, "op_of_roofline");
    add_text(table, time, "op");
    add_text(table, time, "variant");
    table_cell(table, isnan(calls) ? "-" : "%.0f", calls);
    table_cell(table, "%.3f", result_get_number(time, "value"));
    table_cell(table, "%.1f%%", 100 * figure_of(rows, first, "op_of_wall"));
    add_amount(table, figure_of(rows, first, "op_flops") / 1e6);
    add_amount(table, figure_of(rows, first, "op_bytes") / 1e6);
    add_text(table, time, "bound");
    if (isnan(share))
        table_cell(table, "-");
    else
        table_cell(table, "%s%.0f%%", share > 1 ? "(!) " : "", 100 * share);
    table_cell(table, "%.3f", figure_of(rows, first, "op_gap_ms"));
}

static void add_columns(text_table *table)
{
    table_column(table, NULL, "operation", ALIGN_LEFT);
    table_column(table, NULL, "variant", ALIGN_LEFT);
    table_column(table, NULL, "calls", ALIGN_RIGHT);
    table_column(table, "Time", "ms", ALIGN_RIGHT);
    table_column(table, "Time", "share", ALIGN_RIGHT);
    table_column(table, "Work", "MFLOP", ALIGN_RIGHT);
    table_column(table, "Work", "MB", ALIGN_RIGHT);
    table_column(table, "Roofline", "bound", ALIGN_LEFT);
    table_column(table, "Roofline", "reached", ALIGN_RIGHT);
    table_column(table, "Roofline", "gap, ms", ALIGN_RIGHT);
}

static bool print_phase(FILE *stream, const run_result *result, size_t index, const char *phase,
                        const char *what)
{
    text_table table = {0};
    double wall = 0;
    for (size_t i = 0; i < json_array_size(result->rows); i++) {
        const json_t *row = json_array_get(result->rows, i);
        if (!is_metric(row, "op_time_ms") || result_get_number(row, "case") != (double)index ||
            strcmp(result_get_text(row, "phase"), phase) != 0)
            continue;
        if (!table.n_columns)
            add_columns(&table);
        add_line(&table, result->rows, i);
        wall += result_get_number(row, "value");
    }
    if (!table.n_columns)
        return false;
    fputc('\n', stream);
    terminal_write(stream, STYLE_HEADING, summary_label(result, index).text);
    fprintf(stream, ": %s, %.3f ms\n", what, wall);
    table_print(stream, &table);
    return true;
}

void summary_print_operations(FILE *stream, const run_result *result)
{
    bool any = false;
    for (size_t i = 0; i < summary_cases(result); i++) {
        any |= print_phase(stream, result, i, "prefill", "one prefill");
        any |= print_phase(stream, result, i, "decode", "the mean decode step");
    }
    if (any)
        fputs("\nOperations were timed in passes of their own. The gap is the time beyond what the roofline "
              "allows.\n",
              stream);
}
