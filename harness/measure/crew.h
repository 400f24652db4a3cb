/* An encoder whose workers share out an engine's pinned threads. */
#ifndef RIDGE_MEASURE_CREW_H
#define RIDGE_MEASURE_CREW_H

#include "harness/measure/subject.h"

#include <ridge/cascade.h>

/* How texts go through a model. */
typedef struct {
    size_t workers;
    ridge_encoder_options encoder;
    const ridge_source *exits; /* the model's source, for a cascade; or NULL */
    ridge_cascade_options cascade;
} crew_config;

/* The first values of --workers, --batch and --chunk, with --overlap, --pool and the source's embedding. */
ridge_status crew_config_of(crew_config *out, const run_options *options, const ridge_source *source,
                            ridge_error *err);

/* The threads of an engine for that many workers of that many threads each. If threads is 0, the workers
 * share the default. The calling thread must not be pinned. */
ridge_status crew_engine_threads(size_t *out, size_t workers, size_t threads, ridge_numa numa,
                                 ridge_error *err);

/* Whether the answers are the model's own: no cascade or cache, and no cut short of its context. */
bool crew_is_plain(const crew_config *config, const ridge_model_info *info);

/* An estimate of the most that the workers' activations take. */
double crew_bytes(const crew_config *config, const ridge_model_info *info);

typedef struct {
    run_engine *engine;
    size_t threads;       /* of each worker */
    ridge_ctx **contexts; /* NULL for one worker, which uses the engine's */
    size_t n_contexts;
    ridge_cascade *cascade;
    ridge_encoder *encoder;
} run_crew;

/* Each worker gets an equal run of the engine's CPUs. All but the config must outlive the crew. Close it even
 * on failure. Without a tokenizer it has no encoder, and can only run a workload. */
ridge_status crew_open(run_crew *out, run_engine *engine, const ridge_model *model,
                       const ridge_tokenizer *tokenizer, const crew_config *config, ridge_error *err);

/* As workload_open(), with a batch for each worker. */
ridge_status crew_open_workload(workload *out, run_crew *crew, const ridge_model *model,
                                const work_shape *shape, uint64_t seed, ridge_error *err);

/* Accepts a zeroed crew. */
void crew_close(run_crew *crew);

#endif
