/* `ridge kernels check`. */
#include "harness/lab/lab.h"

#include "harness/report/table.h"
#include "kernels/core/common.h"

#include <math.h>

ridge_status lab_verify(check_verdict *out, run_job *job, const ridge_variant *variant, ridge_error *err)
{
    RIDGE_TRY(check_variant(out, variant, job->options->seed, err));
    if (out->failure[0]) {
        job->check_failed = true;
        result_warn(job->result, "%s is wrong on %s, with --seed %zu: %s", variant->name, out->last_case,
                    job->options->seed, out->failure);
    }
    return RIDGE_OK;
}

/* The row's value is 1 or 0, or null for a variant that this CPU cannot run. */
static ridge_status add_row(run_job *job, const ridge_variant *variant, bool runs, ridge_error *err)
{
    check_verdict verdict = {0};
    if (runs)
        RIDGE_TRY(lab_verify(&verdict, job, variant, err));
    json_t *fields = variant_fields(variant);
    json_t *row = result_add_value(job->result, fields, "check_passed", "", runs ? !verdict.failure[0] : NAN);
    json_decref(fields);
    result_set_text(row, "verdict", !runs ? "skipped" : verdict.failure[0] ? "FAILED" : "passed");
    result_set_count(row, "cases", verdict.cases);
    result_set_number(row, "error_of_tolerance", runs && !verdict.failure[0] ? verdict.worst : NAN);
    return RIDGE_OK;
}

static void print_verdicts(FILE *out, const run_result *result)
{
    text_table table = {0};
    table_column(&table, NULL, "variant", ALIGN_LEFT);
    table_column(&table, NULL, "verdict", ALIGN_LEFT);
    table_column(&table, NULL, "cases", ALIGN_RIGHT);
    table_column(&table, NULL, "worst error / tolerance", ALIGN_RIGHT);
    size_t passed = 0, failed = 0, count = json_array_size(result->rows);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(result->rows, i);
        double value = result_get_number(row, "value");
        passed += value == 1;
        failed += value == 0;
        table_cell(&table, "%s", result_get_text(row, "variant"));
        table_cell(&table, "%s", result_get_text(row, "verdict"));
        table_style(&table, value == 1 ? STYLE_GOOD : value == 0 ? STYLE_BAD : STYLE_WARNING);
        table_cell(&table, "%.0f", result_get_number(row, "cases"));
        if (value == 1)
            table_cell(&table, "%.2f", result_get_number(row, "error_of_tolerance"));
        else
            table_cell(&table, "%s", value == 0 ? "" : "needs another CPU or --isa");
    }
    table_print(out, &table);
    fprintf(out, "\n%zu passed, %zu failed, %zu skipped\n", passed, failed, count - passed - failed);
}

ridge_status lab_check(run_job *job, const variant_list *variants, ridge_error *err)
{
    for (size_t i = 0; i < variants->count; i++) {
        const ridge_variant *variant = variants->items[i];
        RIDGE_TRY(add_row(job, variant, ridge_cpu_has(variants->cpu, variant->needs), err));
        job->progress->update(job->progress->user, "checking", i + 1, variants->count);
    }
    print_verdicts(job->out, job->result);
    return RIDGE_OK;
}
