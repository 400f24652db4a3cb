/* `ridge kernels bench`: checks each variant, then times those that are right, interleaved. */
#include "harness/lab/timings.h"

#include "harness/lab/lab.h"
#include "harness/measure/gbench.h"
#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEFAULT_REPETITIONS = 5
};

/* Repetitions get shorter as cases get more, so that together they take about this long. */
#define BUDGET_SECONDS 12.0
#define LEAST_SECONDS 0.005
#define MOST_SECONDS 0.05

typedef struct timing_run {
    run_job *job;
    kernel_shapes shapes;
    run_engine engine;
    kernel_stage stage;
    kernel_roofs roofs;
    event_counters counters;
    kernel_workload *works;
    timing *timings;
    gbench_case *cases;
    size_t count, turns, expected_turns;
} timing_run;

/* A call that is long does not need another to warm up for it. */
static void before_turn(void *user)
{
    timing *t = user;
    workload_enter(t->work);
    workload_call(t->work, t->work->seconds < LEAST_SECONDS);
    counters_add(t->counts, &t->run->counters, -1);
}

static void take_turn(void *user, uint64_t calls)
{
    timing *t = user;
    workload_call(t->work, calls);
    t->calls += calls;
}

static void after_turn(void *user)
{
    timing *t = user;
    timing_run *run = t->run;
    counters_add(t->counts, &run->counters, 1);
    if (workload_streams(t->work)) {
        moments_add(&t->read_gb_s, roofs_ceiling(&run->roofs, t->work));
        moments_add(&t->peak_gops, roofs_peak(&run->roofs, t->work));
    }
    run->turns = ridge_min(run->turns + 1, run->expected_turns - 1);
    run->job->progress->update(run->job->progress->user, "timing", run->turns, run->expected_turns);
}

static void add_sample(void *user, double seconds)
{
    json_array_append_new(((timing *)user)->seconds, json_real(seconds));
}

/* -q chooses among the formats of weights. Without it, a variant that takes any is timed on one. */
static bool is_wanted(const run_options *options, const ridge_variant *variant, const ridge_format *format)
{
    bool of_weights = variant->kind == RIDGE_KERNEL_GEMM || variant->kind == RIDGE_KERNEL_DEQUANT;
    if (!variant_takes(variant, format))
        return false;
    if (!of_weights || !options->recipes.count)
        return variant->format || variant->kind == RIDGE_KERNEL_DEQUANT ||
               format == lab_usual_format(variant->kind);
    for (size_t i = 0; i < options->recipes.count; i++)
        if (options->recipes.items[i].base == format)
            return true;
    return false;
}

static ridge_status add_workloads(timing_run *run, const ridge_variant *variant, ridge_error *err)
{
    for (size_t f = 0; f < ridge_registry_format_count(run->job->options->registry); f++) {
        const ridge_format *format = ridge_registry_format_at(run->job->options->registry, f);
        for (const kernel_shape *s = run->shapes.items; s < run->shapes.items + run->shapes.count; s++) {
            if (s->kind != variant->kind || !is_wanted(run->job->options, variant, format) ||
                !shape_fits(s, format, run->job->result))
                continue;
            kernel_workload *works = reallocarray(run->works, run->count + 1, sizeof *works);
            if (!works)
                return ridge_out_of_memory(err);
            works[run->count++] = (kernel_workload){.variant = variant, .format = format, .shape = *s};
            run->works = works;
        }
    }
    return RIDGE_OK;
}

/* Only a variant that would be timed is checked. */
static ridge_status list_workloads(timing_run *run, const variant_list *variants, ridge_error *err)
{
    const ridge_progress *progress = run->job->progress;
    for (size_t i = 0; i < variants->count; i++) {
        size_t before = run->count;
        check_verdict verdict = {0};
        if (ridge_cpu_has(variants->cpu, variants->items[i]->needs))
            RIDGE_TRY(add_workloads(run, variants->items[i], err));
        if (run->count > before)
            RIDGE_TRY(lab_verify(&verdict, run->job, variants->items[i], err));
        if (verdict.failure[0])
            run->count = before;
        progress->update(progress->user, "checking", i + 1, variants->count);
    }
    return RIDGE_OK;
}

static ridge_status prepare_timings(timing_run *run, ridge_error *err)
{
    run->timings = calloc(run->count, sizeof *run->timings);
    run->cases = calloc(run->count, sizeof *run->cases);
    if (!run->timings || !run->cases)
        return ridge_out_of_memory(err);
    run->roofs = (kernel_roofs){.engine = &run->engine, .stage = &run->stage};
    for (size_t i = 0; i < run->count; i++) {
        kernel_workload *work = &run->works[i];
        timing *t = &run->timings[i];
        *t = (timing){
            .work = work, .run = run, .seconds = json_array(), .level = roofs_level(&run->roofs, work)};
        snprintf(t->name, sizeof t->name, "%s/%s/%s", work->variant->name, work->format->name,
                 work->shape.name);
        run->cases[i] = (gbench_case){t->name, before_turn, take_turn, after_turn, add_sample, t};
        if (workload_streams(work))
            RIDGE_TRY(roofs_prepare(&run->roofs, work, err));
    }
    return RIDGE_OK;
}

static ridge_status measure(timing_run *run, const variant_list *variants, ridge_error *err)
{
    run_job *job = run->job;
    const run_options *options = job->options;
    RIDGE_TRY(shapes_of_job(&run->shapes, job, err));
    RIDGE_TRY(list_workloads(run, variants, err));
    if (run->count == 0)
        return job->check_failed
                   ? RIDGE_OK
                   : ridge_fail(err, RIDGE_NOT_FOUND,
                                "nothing to time: no variant that runs here matches the options");

    size_t repetitions = options->repetitions ? options->repetitions : DEFAULT_REPETITIONS;
    double seconds = BUDGET_SECONDS / (double)(run->count * DEFAULT_REPETITIONS);
    run->expected_turns = run->count * (repetitions + 2); /* with those that find how many calls to make */
    RIDGE_TRY(gbench_configure(repetitions, fmin(fmax(seconds, LEAST_SECONDS), MOST_SECONDS),
                               options->benchmark.items, options->benchmark.count, err));
    engine_config config = engine_config_of(options);
    RIDGE_TRY(engine_open(&run->engine, &config, err));
    RIDGE_TRY(stage_open(&run->stage, &run->engine, run->works, run->count,
                         options->cold ? WEIGHTS_COLD : WEIGHTS_HOT, options->seed, err));
    RIDGE_TRY(prepare_timings(run, err));
    const char *no_counters =
        counters_open(&run->counters, run->engine.ctx, counters_hardware, COUNTERS_MAX_EVENTS);
    RIDGE_TRY(gbench_run(run->cases, run->count, err));
    job->progress->update(job->progress->user, "timing", run->expected_turns, run->expected_turns);
    if (run->turns == 0)
        return ridge_fail(err, RIDGE_NOT_FOUND, "nothing was timed: the --benchmark_ options leave no case");
    engine_record(job->result, &run->engine);
    timings_report(job, run->timings, run->count, no_counters);
    return RIDGE_OK;
}

ridge_status lab_bench(run_job *job, const variant_list *variants, ridge_error *err)
{
    timing_run run = {.job = job};
    ridge_status status = measure(&run, variants, err);
    for (size_t i = 0; run.timings && i < run.count; i++)
        json_decref(run.timings[i].seconds);
    counters_close(&run.counters);
    roofs_release(&run.roofs);
    stage_close(&run.stage);
    engine_close(&run.engine);
    free(run.cases);
    free(run.timings);
    free(run.works);
    return status;
}
