/* `ridge kernels bench`: checks each variant, then times those that are right, interleaved. */
#include "harness/lab/lab.h"

#include "harness/lab/workloads.h"
#include "harness/measure/engine.h"
#include "harness/measure/gbench.h"
#include "harness/report/table.h"
#include "kernels/core/common.h"

#include <stdlib.h>

enum {
    DEFAULT_REPETITIONS = 5,
    MAX_SHAPES = 8
};

typedef struct {
    kernel_workload work;
    char name[160];
    json_t *seconds;
    struct timing_run *run;
} timing;

typedef struct timing_run {
    run_job *job;
    run_engine engine;
    const ridge_variant **right; /* the variants that passed */
    size_t n_right;
    timing *timings;
    gbench_case *cases;
    size_t count, finished;
} timing_run;

static void run_timing(void *user, uint64_t iterations)
{
    const kernel_workload *work = &((const timing *)user)->work;
    for (; iterations; iterations--)
        work->run(work);
}

static void add_sample(void *user, double seconds)
{
    timing *t = user;
    const ridge_progress *progress = t->run->job->progress;
    if (json_array_size(t->seconds) == 0)
        progress->update(progress->user, "timing", ++t->run->finished, t->run->count);
    json_array_append_new(t->seconds, json_real(seconds));
}

/* A generic variant is timed on the formats that have no variant of their own, and the definitions on all. */
static bool worth_timing(const ridge_ctx *ctx, const ridge_variant *variant, const ridge_format *format)
{
    return variant_takes(variant, format) && (variant->format || variant->kind == RIDGE_KERNEL_DEQUANT ||
                                              !ridge_ctx_select(ctx, variant->kind, format)->format);
}

static ridge_status add_timings(timing_run *run, const ridge_variant *variant, const ridge_format *format,
                                ridge_error *err)
{
    for (size_t shape = 0; shape < workload_shapes(variant->kind, format); shape++) {
        timing *t = &run->timings[run->count];
        *t = (timing){.seconds = json_array(), .run = run};
        run->cases[run->count++] = (gbench_case){t->name, run_timing, add_sample, t};
        RIDGE_TRY(
            workload_create(&t->work, run->engine.ctx, variant, format, shape, run->job->options->seed, err));
        snprintf(t->name, sizeof t->name, "%s/%s/%s", variant->name, format->name, t->work.shape);
    }
    return RIDGE_OK;
}

/* Adds a row of amount / seconds for each sample, or of the seconds themselves if amount is 0. */
static const json_t *add_row(run_result *result, json_t *fields, const char *metric, const char *unit,
                             const json_t *seconds, double amount)
{
    size_t count = json_array_size(seconds);
    double *samples = calloc(count, sizeof *samples);
    for (size_t i = 0; samples && i < count; i++) {
        double time = json_real_value(json_array_get(seconds, i));
        samples[i] = amount > 0 ? amount / time : time;
    }
    const json_t *row = result_add_samples(result, fields, metric, unit, samples, samples ? count : 0);
    free(samples);
    return row;
}

static void report_timing(text_table *table, run_result *result, const timing *t)
{
    const kernel_workload *work = &t->work;
    json_t *fields = variant_fields(work->variant);
    result_set_text(fields, "format", work->format->name);
    result_set_text(fields, "shape", work->shape);
    result_set_count(fields, "threads", work->threads);
    const json_t *time = add_row(result, fields, "kernel_time_s", "s", t->seconds, 0);
    const json_t *bytes = add_row(result, fields, "kernel_gb_s", "GB/s", t->seconds, work->bytes / 1e9);
    const json_t *ops = work->flops > 0
                            ? add_row(result, fields, "kernel_gops", "GOP/s", t->seconds, work->flops / 1e9)
                            : NULL;
    json_decref(fields);

    double mean = result_get_number(time, "value");
    table_cell(table, "%s", work->variant->name);
    table_cell(table, "%s", work->format->name);
    table_cell(table, "%s", work->shape);
    table_cell(table, "%zu", work->threads);
    table_cell(table, "%.1f", mean * 1e6);
    if (json_array_size(t->seconds) > 1)
        table_cell(table, "%.1f%%", 100 * (result_get_number(time, "high") - mean) / mean);
    else
        table_cell(table, "-");
    if (ops)
        table_cell(table, "%.1f", result_get_number(ops, "value"));
    else
        table_cell(table, "-");
    table_cell(table, "%.1f", result_get_number(bytes, "value"));
}

static ridge_status report(const timing_run *run, ridge_error *err)
{
    if (run->finished == 0)
        return run->job->check_failed
                   ? RIDGE_OK
                   : ridge_fail(err, RIDGE_NOT_FOUND,
                                "nothing was timed: no variant that runs here matches the options");
    static const char *const headings[] = {"variant", "format", "shape", "threads",
                                           "µs",      "±",      "GOP/s", "GB/s"};
    text_table table = {0};
    for (size_t i = 0; i < RIDGE_COUNT(headings); i++)
        table_column(&table, NULL, headings[i], i < 3 ? ALIGN_LEFT : ALIGN_RIGHT);
    for (size_t i = 0; i < run->count; i++)
        if (json_array_size(run->timings[i].seconds))
            report_timing(&table, run->job->result, &run->timings[i]);
    table_print(run->job->out, &table);
    fprintf(run->job->out, "\nInputs are hot in cache, so GB/s is not the speed of DRAM. GEMM includes "
                           "quantizing its activations.\n");
    engine_record(run->job->result, &run->engine);
    return RIDGE_OK;
}

static ridge_status measure(timing_run *run, const variant_list *variants, ridge_error *err)
{
    const run_options *options = run->job->options;
    RIDGE_TRY(gbench_configure(options->repetitions ? options->repetitions : DEFAULT_REPETITIONS,
                               options->benchmark.items, options->benchmark.count, err));
    for (size_t i = 0; i < variants->count; i++) {
        check_verdict verdict;
        if (!ridge_cpu_has(variants->cpu, variants->items[i]->needs))
            continue;
        RIDGE_TRY(lab_verify(&verdict, run->job, variants->items[i], err));
        if (!verdict.failure[0])
            run->right[run->n_right++] = variants->items[i];
    }

    engine_config config = engine_config_of(options);
    RIDGE_TRY(engine_open(&run->engine, &config, err));
    for (size_t i = 0; i < run->n_right; i++)
        for (size_t f = 0; f < ridge_format_count(); f++)
            if (worth_timing(run->engine.ctx, run->right[i], ridge_format_at(f)))
                RIDGE_TRY(add_timings(run, run->right[i], ridge_format_at(f), err));
    RIDGE_TRY(gbench_run(run->cases, run->count, err));
    return report(run, err);
}

ridge_status lab_bench(run_job *job, const variant_list *variants, ridge_error *err)
{
    size_t most = variants->count * ridge_format_count() * MAX_SHAPES;
    timing_run run = {.job = job,
                      .right = calloc(variants->count, sizeof *run.right),
                      .timings = calloc(most, sizeof *run.timings),
                      .cases = calloc(most, sizeof *run.cases)};
    ridge_status status =
        run.right && run.timings && run.cases ? measure(&run, variants, err) : ridge_out_of_memory(err);
    for (size_t i = 0; run.timings && i < run.count; i++) {
        workload_release(&run.timings[i].work);
        json_decref(run.timings[i].seconds);
    }
    engine_close(&run.engine);
    free(run.cases);
    free(run.timings);
    free(run.right);
    return status;
}
