#include "harness/measure/probe.h"

#include "harness/measure/engine.h"
#include "kernels/core/common.h"

#include <ridge/bandwidth.h>
#include <ridge/peak.h>

#include <stdlib.h>

#define SAMPLE_SECONDS 0.05

enum {
    DEFAULT_REPETITIONS = 8,
    MAX_GAUGES = 1 + RIDGE_LEVEL_END + RIDGE_ISA_END * RIDGE_ARITH_END,
};

/* One figure: a level's bandwidth if it has a reader, a peak if it has one, and otherwise the clock. */
typedef struct {
    ridge_reader *reader;
    ridge_level level;
    ridge_peak *peak;
    ridge_arith arith;
    ridge_isa isa;
} gauge;

/* All that is measured at one thread count. */
typedef struct {
    run_engine engine;
    ridge_ctx *contexts[RIDGE_ISA_END];
    ridge_peak *peaks[RIDGE_ISA_END];
    gauge gauges[MAX_GAUGES];
    size_t n_gauges;
} panel;

/* A level that cannot be measured does not stop the others. */
static void add_level(panel *p, run_result *result, ridge_level level)
{
    gauge added = {.level = level, .isa = p->engine.config.isa};
    ridge_error err;
    if (ridge_reader_create_level(&added.reader, p->engine.ctx, &p->engine.placement, level, &err) ==
        RIDGE_OK)
        p->gauges[p->n_gauges++] = added;
    else
        result_warn(result, "%s was not measured: %s", ridge_level_name(level), err.message);
}

static ridge_status add_peaks(panel *p, ridge_isa isa, ridge_error *err)
{
    ridge_cpu cpu = ridge_ctx_cpu(p->engine.ctx);
    if (!ridge_peak_covers(isa) || ridge_cpu_limit(&cpu, isa, NULL) != RIDGE_OK)
        return RIDGE_OK;
    ridge_ctx_options options = {.version = RIDGE_API_VERSION, .isa = isa};
    ridge_placement_apply(&options, &p->engine.placement);
    RIDGE_TRY(ridge_ctx_create(&p->contexts[isa], &options, err));
    RIDGE_TRY(ridge_peak_create(&p->peaks[isa], p->contexts[isa], err));
    for (ridge_arith arith = 0; arith < RIDGE_ARITH_END; arith++)
        p->gauges[p->n_gauges++] = (gauge){.peak = p->peaks[isa], .arith = arith, .isa = isa};
    return RIDGE_OK;
}

static ridge_status open_panel(panel *p, run_result *result, const engine_config *config, bool dram_only,
                               ridge_error *err)
{
    RIDGE_TRY(engine_open(&p->engine, config, err));
    for (ridge_level level = dram_only || config->node ? RIDGE_LEVEL_DRAM : RIDGE_LEVEL_L1;
         level < RIDGE_LEVEL_END; level++)
        add_level(p, result, level);
    if (dram_only)
        return RIDGE_OK;
    if (!config->node)
        p->gauges[p->n_gauges++] = (gauge){.isa = p->engine.config.isa};
    for (ridge_isa isa = RIDGE_ISA_SCALAR; isa < RIDGE_ISA_END; isa++)
        RIDGE_TRY(add_peaks(p, isa, err));
    return RIDGE_OK;
}

static void close_panel(panel *p)
{
    for (size_t i = 0; i < p->n_gauges; i++)
        ridge_reader_free(p->gauges[i].reader);
    for (ridge_isa isa = 0; isa < RIDGE_ISA_END; isa++) {
        ridge_peak_free(p->peaks[isa]);
        ridge_ctx_free(p->contexts[isa]);
    }
    engine_close(&p->engine);
}

static double sample(const panel *p, const gauge *g)
{
    if (g->reader)
        return ridge_reader_sample(g->reader, SAMPLE_SECONDS);
    if (g->peak)
        return ridge_peak_sample(g->peak, g->arith, SAMPLE_SECONDS);
    return ridge_clock_ghz(p->engine.ctx, SAMPLE_SECONDS);
}

static void add_row(run_result *result, const panel *p, const gauge *g, const double *samples, size_t count)
{
    json_t *row;
    if (g->reader) {
        row = result_add_samples(result, NULL, "read_gb_s", "GB/s", samples, count);
        result_set_text(row, "level", ridge_level_name(g->level));
        result_set_count(row, "bytes", ridge_reader_bytes(g->reader));
        result_set_text(row, "pattern", ridge_reader_pattern(g->reader));
    } else if (g->peak) {
        row = result_add_samples(result, NULL, "peak_gops", "GOP/s", samples, count);
        result_set_text(row, "arith", ridge_arith_name(g->arith));
        result_set_text(row, "sequence", ridge_peak_sequence(g->peak, g->arith));
    } else {
        row = result_add_samples(result, NULL, "clock_ghz", "GHz", samples, count);
    }
    result_set_text(row, "isa", ridge_isa_name(g->isa));
    result_set_count(row, "threads", p->engine.placement.threads);
    if (p->engine.config.node)
        result_set_count(row, "node", *p->engine.config.node);
}

/* The gauges take turns, so that each one's samples span the whole run and its interval shows any drift. */
static ridge_status read_panel(run_job *job, const panel *p, ridge_error *err)
{
    size_t repetitions = job->options->repetitions ? job->options->repetitions : DEFAULT_REPETITIONS;
    double *samples = calloc(MAX_GAUGES * repetitions, sizeof *samples);
    if (!samples)
        return ridge_out_of_memory(err);
    char what[64];
    snprintf(what, sizeof what, "probing with -t %zu", p->engine.placement.threads);
    for (size_t round = 0; round < repetitions; round++) {
        for (size_t i = 0; i < p->n_gauges; i++)
            samples[i * repetitions + round] = sample(p, &p->gauges[i]);
        job->progress->update(job->progress->user, what, round + 1, repetitions);
    }
    for (size_t i = 0; i < p->n_gauges; i++)
        add_row(job->result, p, &p->gauges[i], samples + i * repetitions, repetitions);
    free(samples);
    return RIDGE_OK;
}

static ridge_status measure(run_job *job, const engine_config *config, bool dram_only, ridge_error *err)
{
    panel p = {0};
    ridge_status status = open_panel(&p, job->result, config, dram_only, err);
    if (status == RIDGE_OK)
        status = read_panel(job, &p, err);
    if (status == RIDGE_OK)
        engine_record(job->result, &p.engine);
    close_panel(&p);
    return status;
}

/* Each node's default threads on that node's memory, if there are several nodes. */
static ridge_status measure_nodes(run_job *job, ridge_error *err)
{
    ridge_machine *machine;
    RIDGE_TRY(ridge_machine_open(&machine, err));
    unsigned nodes[RIDGE_MAX_NODES];
    size_t count = 0;
    for (unsigned node = 0; node < RIDGE_MAX_NODES; node++)
        if (ridge_machine_has_node(machine, node))
            nodes[count++] = node;
    ridge_machine_free(machine);

    /* Threads write their own memory first, which puts it on their node even where mbind is refused. */
    engine_config config = {.isa = job->options->isas.items[0], .numa = RIDGE_NUMA_NONE};
    for (config.node = nodes; count > 1 && config.node < nodes + count; config.node++)
        RIDGE_TRY(measure(job, &config, false, err));
    return RIDGE_OK;
}

/* Adds what a benchmark's record of the machine leaves out. */
static ridge_status describe_defaults(size_t *default_threads, run_result *result, ridge_numa numa,
                                      ridge_error *err)
{
    run_engine engine;
    RIDGE_TRY(engine_open(&engine, &(engine_config){.numa = numa}, err));
    ridge_environment environment;
    ridge_environment_read(&environment, &engine.placement);
    *default_threads = engine.placement.threads;
    result_set_count(result->machine, "default_threads", *default_threads);
    result_set_number(result->machine, "available_bytes", environment.available_bytes);
    engine_close(&engine);
    return RIDGE_OK;
}

ridge_status probe_measure(run_job *job, ridge_error *err)
{
    const run_options *options = job->options;
    size_t default_threads;
    RIDGE_TRY(describe_defaults(&default_threads, job->result, options->numa, err));
    RIDGE_TRY(measure_nodes(job, err));

    bool wanted[RIDGE_MAX_THREADS + 1] = {false};
    size_t most = 0;
    for (size_t i = 0; i < ridge_max(options->threads.count, 1); i++) {
        size_t threads = options->threads.count ? options->threads.items[i] : default_threads;
        wanted[threads] = true;
        most = ridge_max(most, threads);
    }
    engine_config config = engine_config_of(options);
    for (config.threads = 1; config.threads <= most; config.threads++) {
        bool in_sweep = config.threads <= default_threads && (config.threads & (config.threads - 1)) == 0;
        if (wanted[config.threads] || in_sweep)
            RIDGE_TRY(measure(job, &config, !wanted[config.threads], err));
    }
    return RIDGE_OK;
}
