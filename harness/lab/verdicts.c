/* `ridge kernels check`. */
#include "harness/lab/lab.h"

#include "harness/report/table.h"
#include "kernels/core/common.h"

#include <math.h>

/* origin is the name of a plug-in, or NULL. Built-in variants have no time limit, since emulators run them.
 */
static ridge_status verify(check_verdict *out, run_job *job, check_request request, const char *origin,
                           ridge_error *err)
{
    const run_options *options = job->options;
    request.seed = options->seed;
    request.quick = options->quick;
    request.registry = origin ? options->registry : NULL;
    request.timeout_s = options->check_timeout ? options->check_timeout : origin ? CHECK_PLUGIN_TIMEOUT_S : 0;
    RIDGE_TRY(check_run(out, &request, err));
    if (out->failure[0]) {
        job->check_failed = true;
        result_warn(
            job->result, "%s%s%s%s is wrong on %s, with --seed %zu: %s", request.variant ? "" : "format ",
            request.variant ? request.variant->name : request.format->name, origin ? " of plug-in " : "",
            origin ? origin : "", out->last_case, options->seed, out->failure);
    }
    return RIDGE_OK;
}

ridge_status lab_verify(check_verdict *out, run_job *job, const ridge_variant *variant, ridge_error *err)
{
    const ridge_registry *registry = job->options->registry;
    if (ridge_registry_barred(registry, variant)) {
        *out = (check_verdict){.failure = "it has been found wrong already"};
        return RIDGE_OK;
    }
    return verify(out, job, (check_request){.variant = variant},
                  ridge_registry_variant_origin(registry, variant), err);
}

ridge_status lab_verify_format(check_verdict *out, run_job *job, const ridge_format *format, ridge_error *err)
{
    return verify(out, job, (check_request){.format = format},
                  ridge_registry_format_origin(job->options->registry, format), err);
}

/* The row's value is 1 or 0, or null for a variant that this CPU cannot run. Releases the fields. */
static void add_row(run_result *result, json_t *fields, const check_verdict *verdict, bool runs)
{
    bool passed = runs && !verdict->failure[0];
    json_t *row = result_add_value(result, fields, "check_passed", "", runs ? (double)passed : NAN);
    json_decref(fields);
    result_set_text(row, "verdict", passed ? "passed" : runs ? "FAILED" : "skipped");
    result_set_count(row, "cases", verdict->cases);
    result_set_number(row, "error_of_tolerance", passed ? verdict->worst : NAN);
    if (verdict->failure[0]) {
        result_set_text(row, "failed_case", verdict->last_case);
        result_set_text(row, "failure", verdict->failure);
    }
}

/* Whatever the filter, since a variant's verdict rests on its format. */
static ridge_status add_formats(run_job *job, ridge_error *err)
{
    const ridge_registry *registry = job->options->registry;
    for (size_t i = ridge_format_count(); i < ridge_registry_format_count(registry); i++) {
        const ridge_format *format = ridge_registry_format_at(registry, i);
        check_verdict verdict;
        RIDGE_TRY(lab_verify_format(&verdict, job, format, err));
        json_t *fields = json_pack("{so ss ss}", "variant", json_sprintf("format_%s", format->name), "kind",
                                   "format", "format", format->name);
        add_row(job->result, fields, &verdict, true);
    }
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
        bool runs = ridge_cpu_has(variants->cpu, variant->needs);
        check_verdict verdict = {0};
        if (runs)
            RIDGE_TRY(lab_verify(&verdict, job, variant, err));
        add_row(job->result, variant_fields(variant), &verdict, runs);
        job->progress->update(job->progress->user, "checking", i + 1, variants->count);
    }
    RIDGE_TRY(add_formats(job, err));
    print_verdicts(job->out, job->result);
    return RIDGE_OK;
}
