/* The table of `ridge eval --sensitivity`. */
#include "harness/report/summary.h"

#include "harness/report/table.h"

#include <math.h>
#include <string.h>

/* The rank-th tensor's row of that metric, or NULL. */
static const json_t *find_row(const run_result *result, size_t index, size_t rank, const char *metric)
{
    for (size_t i = 0; i < json_array_size(result->rows); i++) {
        const json_t *row = json_array_get(result->rows, i);
        if (result_get_number(row, "rank") == (double)rank &&
            result_get_number(row, "case") == (double)index &&
            strcmp(result_get_text(row, "metric"), metric) == 0)
            return row;
    }
    return NULL;
}

static void add_tensor(text_table *table, const run_result *result, size_t index, size_t rank, double total)
{
    const json_t *row = find_row(result, index, rank, "kl_divergence");
    double divergence = result_get_number(row, "value"), low = result_get_number(row, "low");
    double saved = result_get_number(find_row(result, index, rank, "saved_bytes"), "value") / 1e6;
    table_cell(table, "%zu", rank);
    table_cell(table, "%s", result_get_text(row, "tensor"));
    table_cell(table, "%s", result_get_text(row, "format"));
    table_cell(table, "%.2e", divergence);
    if (isnan(low))
        table_cell(table, "-");
    else
        table_cell(table, "[%.2e, %.2e]", low, result_get_number(row, "high"));
    table_cell(table, "%.1f%%", total > 0 ? 100 * divergence / total : 0);
    table_cell(table, "%.4f", result_get_number(find_row(result, index, rank, "top1_agreement"), "value"));
    table_cell(table, "%.2f", saved);
    if (saved > 0)
        table_cell(table, "%.2e", divergence / saved);
    else
        table_cell(table, "-");
}

static void print_case(FILE *stream, const run_result *result, size_t index)
{
    size_t count = 0;
    double total = 0;
    for (const json_t *row; (row = find_row(result, index, count + 1, "kl_divergence")); count++)
        total += result_get_number(row, "value");

    text_table table = {0};
    table_column(&table, NULL, "rank", ALIGN_RIGHT);
    table_column(&table, NULL, "tensor", ALIGN_LEFT);
    table_column(&table, NULL, "format", ALIGN_LEFT);
    table_column(&table, "KL divergence", "nats", ALIGN_RIGHT);
    table_column(&table, "KL divergence", "95% interval", ALIGN_RIGHT);
    table_column(&table, "KL divergence", "of sum", ALIGN_RIGHT);
    table_column(&table, NULL, "same top", ALIGN_RIGHT);
    table_column(&table, "Saved", "MB", ALIGN_RIGHT);
    table_column(&table, "Saved", "nats a MB", ALIGN_RIGHT);
    for (size_t rank = 1; rank <= count; rank++)
        add_tensor(&table, result, index, rank, total);
    table_print(stream, &table);
    fprintf(stream, "\nEach row is %s with one tensor from %s. The divergences add up to %.2e nats.\n\n",
            result_get_text(json_object_get(result->root, "reference"), "quant"),
            summary_label(result, index).text, total);
}

void summary_print_sensitivity(FILE *stream, const run_result *result)
{
    summary_print_title(stream, result);
    for (size_t i = 0; i < summary_cases(result); i++)
        print_case(stream, result, i);
    summary_print_task(stream, result);
}
