#include "harness/measure/engine.h"

#include "harness/measure/tuning.h"
#include "kernels/core/common.h"

#include <math.h>
#include <string.h>
#include <sys/utsname.h>

engine_config engine_config_of(const run_options *options)
{
    return (engine_config){.threads = options->threads.items[0],
                           .no_cache = options->no_cache,
                           .isa = options->isas.items[0],
                           .kernels = options->kernels.items[0],
                           .tuning = options->tuning,
                           .numa = options->numa,
                           .registry = options->registry};
}

ridge_isa engine_isa(const engine_config *config)
{
    ridge_cpu cpu;
    bool best = config->isa == RIDGE_ISA_BEST && ridge_cpu_obtain(&cpu, NULL, config->isa, NULL) == RIDGE_OK;
    return best ? ridge_isa_of(cpu) : config->isa;
}

bool engine_config_equal(const engine_config *a, const engine_config *b)
{
    bool equal =
        a->threads == b->threads && engine_isa(a) == engine_isa(b) && a->kernels.count == b->kernels.count;
    for (size_t i = 0; equal && i < a->kernels.count; i++)
        equal = strcmp(a->kernels.names[i], b->kernels.names[i]) == 0;
    return equal;
}

ridge_status engine_resources(engine_supply *out, ridge_numa numa, ridge_error *err)
{
    ridge_machine *machine;
    RIDGE_TRY(ridge_machine_open(&machine, err));
    out->numa = ridge_numa_prepare(machine, numa);
    ridge_placement placement;
    ridge_status status = ridge_machine_place(&placement, machine, 0, err);
    if (status == RIDGE_OK) {
        ridge_environment environment;
        ridge_environment_read(&environment, &placement);
        out->threads = placement.threads;
        out->memory_bytes = isnan(environment.available_bytes) ? INFINITY : environment.available_bytes;
    }
    ridge_machine_free(machine);
    return status;
}

/* A tuning was measured against the defaults of the best instruction set, so it is for that alone. */
ridge_ctx_options engine_context_options(const engine_config *config)
{
    bool tuned = config->tuning && engine_isa(config) == ridge_isa_of(ridge_cpu_detect());
    return (ridge_ctx_options){.version = RIDGE_API_VERSION,
                               .isa = config->isa,
                               .registry = config->registry,
                               .tunings = tuned ? config->tuning->items : NULL,
                               .n_tunings = tuned ? config->tuning->count : 0,
                               .kernels = config->kernels.names,
                               .n_kernels = config->kernels.count};
}

/* A refusal of the default policy is left for engine_record() to warn of. */
static ridge_status place(run_engine *engine, ridge_ctx_options *options, const engine_config *config,
                          ridge_error *err)
{
    if (config->node)
        ridge_machine_keep_node(engine->machine, *config->node);
    ridge_numa numa = ridge_numa_prepare(engine->machine, config->numa);
    RIDGE_TRY(ridge_machine_place(&engine->placement, engine->machine, config->threads, err));
    ridge_placement_apply(options, &engine->placement);
    ridge_status status = ridge_numa_apply(options, &engine->placement, numa, err);
    return config->numa == RIDGE_NUMA_AUTO ? RIDGE_OK : status;
}

ridge_status engine_open(run_engine *out, const engine_config *config, ridge_error *err)
{
    memset(out, 0, sizeof *out);
    ridge_ctx_options options = engine_context_options(config);
    ridge_status status = ridge_machine_open(&out->machine, err);
    if (status == RIDGE_OK)
        status = place(out, &options, config, err);
    if (status == RIDGE_OK)
        status = ridge_ctx_create(&out->ctx, &options, err);
    if (status != RIDGE_OK) {
        engine_close(out);
        return status;
    }
    out->config = *config;
    out->config.threads = out->placement.threads;
    out->config.isa = engine_isa(config);
    out->began = ridge_counters_read(&out->placement);
    return RIDGE_OK;
}

ridge_status engine_check(const run_engine *engine, ridge_error *err)
{
    return engine->config.numa == RIDGE_NUMA_AUTO ? RIDGE_OK : ridge_numa_check(&engine->placement, err);
}

void engine_close(run_engine *engine)
{
    if (!engine->machine)
        return;
    ridge_ctx_free(engine->ctx);
    engine_leave(engine);
    ridge_machine_free(engine->machine);
    memset(engine, 0, sizeof *engine);
}

void engine_leave(run_engine *engine)
{
    /* A system that refuses this refused the pin too, which engine_record() reports. */
    (void)ridge_machine_unpin(engine->machine, NULL);
}

void engine_enter(run_engine *engine)
{
    ridge_placement_pin(&engine->placement, 0);
}

ridge_status engine_dry_context(ridge_ctx **out, const engine_config *config, ridge_error *err)
{
    ridge_ctx_options options = engine_context_options(config);
    options.dry_run = true;
    return ridge_ctx_create(out, &options, err);
}

void engine_locate(json_t *record, const run_engine *engine, const ridge_model *model)
{
    const ridge_model_stats *stats = ridge_model_get_stats(model);
    ridge_residence found;
    bool known = ridge_numa_locate(&found, &engine->placement, stats->matrices, stats->n_matrices);
    json_t *nodes = known ? json_object() : json_null();
    for (unsigned node = 0; known && node < RIDGE_MAX_NODES; node++) {
        char key[16];
        snprintf(key, sizeof key, "%u", node);
        if (found.on_node[node] > 0)
            result_set_number(nodes, key, found.on_node[node]);
    }
    result_set_text(record, "numa", ridge_numa_name(engine->placement.numa));
    json_object_set_new(record, "weights_by_node", nodes);
    result_set_number(record, "weights_local", known ? found.local : NAN);
}

void engine_describe_machine(run_result *result, const run_engine *engine)
{
    json_t *out = result->machine;
    const ridge_machine_info *info = ridge_machine_describe(engine->machine);
    ridge_environment environment;
    ridge_environment_read(&environment, &engine->placement);
    struct utsname system = {0};
    uname(&system);
    result_set_text(out, "cpu", info->model);
    result_set_text(out, "microcode", info->microcode);
    result_set_text(out, "architecture", system.machine);
    result_set_text(out, "os_release", system.release);

    json_t *features = json_array();
    ridge_cpu cpu = ridge_cpu_detect();
    for (ridge_cpu feature = 1; feature < RIDGE_CPU_END; feature <<= 1)
        if (cpu & feature)
            json_array_append_new(features, result_text(ridge_cpu_feature_name(feature)));
    json_object_set_new(out, "features", features);

    result_set_count(out, "packages", info->packages);
    result_set_count(out, "nodes", info->nodes);
    result_set_count(out, "cores", info->cores);
    result_set_count(out, "efficiency_cores", info->efficiency_cores);
    result_set_count(out, "cpus", info->cpus);
    result_set_count(out, "allowed_cpus", info->allowed_cpus);
    result_set_number(out, "quota_cpus", info->quota_cpus);

    json_t *caches = json_object();
    for (ridge_level level = 0; level < RIDGE_LEVEL_DRAM; level++)
        json_object_set_new(caches, ridge_level_name(level),
                            json_pack("{sI sI}", "bytes", (json_int_t)info->caches[level].bytes, "count",
                                      (json_int_t)info->caches[level].count));
    json_object_set_new(out, "caches", caches);

    result_set_number(out, "memory_bytes", environment.memory_bytes);
    result_set_text(out, "hypervisor", ridge_switch_name(info->hypervisor));
    result_set_text(out, "smt", ridge_switch_name(info->smt));
    result_set_text(out, "turbo", ridge_switch_name(environment.turbo));
    result_set_text(out, "governor", environment.governor);
}

static json_t *describe_placement(const ridge_placement *placement, const ridge_counters *interval)
{
    json_t *cpus = json_array();
    bool pinned = true;
    for (size_t i = 0; i < placement->threads; i++) {
        json_array_append_new(cpus, json_integer(placement->cpu_of[i]));
        pinned = pinned && !placement->refused[i];
    }
    json_t *out =
        json_pack("{sI so sb}", "threads", (json_int_t)placement->threads, "cpus", cpus, "pinned", pinned);
    result_set_count(out, "cores", placement->cores);
    result_set_count(out, "nodes", placement->nodes);
    result_set_text(out, "numa", ridge_numa_name(placement->numa));
    result_set_number(out, "wall_s", interval->wall_s);
    result_set_number(out, "own_s", interval->own_s);
    result_set_number(out, "busy_s", interval->busy_s);
    result_set_number(out, "steal_s", interval->steal_s);
    result_set_number(out, "throttled_s", interval->throttled_s);
    result_set_number(out, "minor_faults", interval->minor_faults);
    result_set_number(out, "major_faults", interval->major_faults);
    return out;
}

void engine_record(run_result *result, const run_engine *engine)
{
    ridge_counters interval = ridge_counters_since(&engine->began, &engine->placement);
    engine_describe_machine(result, engine);
    if (!json_object_get(result->machine, "placements"))
        json_object_set_new(result->machine, "placements", json_array());
    json_array_append_new(json_object_get(result->machine, "placements"),
                          describe_placement(&engine->placement, &interval));

    ridge_error refusal;
    if (ridge_numa_check(&engine->placement, &refusal) != RIDGE_OK)
        result_warn(result, "%s", refusal.message);

    ridge_environment environment;
    ridge_warnings warnings;
    ridge_environment_read(&environment, &engine->placement);
    ridge_environment_check(&warnings, &engine->placement, &environment, &interval);
    for (size_t i = 0; i < warnings.count; i++)
        result_warn(result, "%s; %s", warnings.items[i].problem, warnings.items[i].remedy);
}
