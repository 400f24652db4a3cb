/* A context whose threads are pinned, and the record of the machine that it ran on. */
#ifndef RIDGE_MEASURE_ENGINE_H
#define RIDGE_MEASURE_ENGINE_H

#include "harness/measure/options.h"
#include "harness/report/result.h"

#include <ridge/environment.h>
#include <ridge/model.h>

/* Zero is the default of every field. */
typedef struct {
    size_t threads;
    ridge_isa isa;
    kernel_set kernels;
    const struct tuning_list *tuning;
    const ridge_registry *registry;
    ridge_numa numa;
    const unsigned *node; /* the only one to use, if not NULL */
    bool no_cache;        /* its models are converted afresh */
} engine_config;

/* The first values of -t, --isa and --kernel. */
engine_config engine_config_of(const run_options *options);

/* The instruction set that the config comes to on this CPU. */
ridge_isa engine_isa(const engine_config *config);

bool engine_config_equal(const engine_config *a, const engine_config *b);

/* What makes a context choose the config's variants. Threads and memory are left at their defaults. */
ridge_ctx_options engine_context_options(const engine_config *config);

/* A context that chooses the same variants as an engine would, and computes nothing. */
ridge_status engine_dry_context(ridge_ctx **out, const engine_config *config, ridge_error *err);

typedef struct {
    size_t threads;      /* by default */
    double memory_bytes; /* that could be had now: infinite if the system does not tell */
    ridge_numa numa;     /* what the policy comes to */
} engine_supply;

/* What an engine would have under a NUMA policy. The calling thread must not be pinned. */
ridge_status engine_resources(engine_supply *out, ridge_numa numa, ridge_error *err);

typedef struct {
    engine_config config; /* with the defaults filled in */
    ridge_machine *machine;
    ridge_placement placement;
    ridge_ctx *ctx;
    ridge_counters began;
} run_engine;

/* Pins the calling thread too. If another engine is open, engine_leave() it first. */
ridge_status engine_open(run_engine *out, const engine_config *config, ridge_error *err);

/* Fails if a NUMA policy was asked for, and the system has refused any of it since the engine was opened. */
ridge_status engine_check(const run_engine *engine, ridge_error *err);

/* Unpins the calling thread. Accepts a zeroed engine, and one that failed to open. */
void engine_close(run_engine *engine);

/* Unpin and pin the calling thread, to take turns with another engine or a child process. */
void engine_leave(run_engine *engine);
void engine_enter(run_engine *engine);

/* Sets the NUMA policy in a record, and where a model's weights really are. */
void engine_locate(json_t *record, const run_engine *engine, const ridge_model *model);

/* Fills in result->machine. */
void engine_describe_machine(run_result *result, const run_engine *engine);

/* Call after timing. Describes the machine, appends this engine's placement and what
 * has disturbed it since it was opened to machine.placements, and warns of what is misconfigured. */
void engine_record(run_result *result, const run_engine *engine);

#endif
