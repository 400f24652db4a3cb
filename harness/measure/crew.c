#include "harness/measure/crew.h"

#include "kernels/core/common.h"
#include "models/encode/worker.h"

#include <stdlib.h>

/* A cascade that cannot be had is refused before any weights are loaded. */
static ridge_status choose_cascade(crew_config *config, const run_options *options,
                                   const ridge_source *source, ridge_error *err)
{
    if (!options->cascade && !options->agreements.count && !options->confidences.count)
        return RIDGE_OK;
    config->exits = source;
    config->cascade = (ridge_cascade_options){RIDGE_API_VERSION, options->agreements.items[0],
                                              options->confidences.items[0]};
    ridge_cascade *trial;
    RIDGE_TRY(ridge_cascade_create(&trial, source, &config->cascade, err));
    ridge_cascade_free(trial);
    return RIDGE_OK;
}

ridge_status crew_config_of(crew_config *out, const run_options *options, const ridge_source *source,
                            ridge_error *err)
{
    *out = (crew_config){.workers = ridge_max(options->workers.items[0], 1),
                         .encoder = {.version = RIDGE_API_VERSION,
                                     .batch = options->batch.items[0],
                                     .chunk = options->chunks.items[0],
                                     .overlap = options->overlap,
                                     .pooling = options->pooling,
                                     .reuse = {options->reuse_exact * 1000000,
                                               options->reuse_similar * 1000000, options->similarity.value}}};
    if (options->similarity.is_set && (!options->reuse_similar || options->similarity.value == 0))
        return ridge_fail(err, RIDGE_INVALID, "--similarity must be above 0, and needs --reuse-similar");
    if (!options->chunks.count && (options->overlap || options->pooling != RIDGE_CHUNKS_MEAN))
        return ridge_fail(err, RIDGE_INVALID, "--overlap and --pool need a --chunk");
    RIDGE_TRY(choose_cascade(out, options, source, err));
    return ridge_source_embedding(&out->encoder.embedding, source, err);
}

ridge_status crew_engine_threads(size_t *out, size_t workers, size_t threads, ridge_numa numa,
                                 ridge_error *err)
{
    if (!threads) {
        engine_supply supply;
        RIDGE_TRY(engine_resources(&supply, numa, err));
        threads = ridge_max(supply.threads / workers, 1);
    }
    *out = workers * threads;
    if (*out > RIDGE_MAX_THREADS)
        return ridge_fail(err, RIDGE_INVALID, "%zu workers of %zu threads are more than %d threads", workers,
                          threads, RIDGE_MAX_THREADS);
    return RIDGE_OK;
}

bool crew_is_plain(const crew_config *config, const ridge_model_info *info)
{
    const ridge_encoder_options *encoder = &config->encoder;
    const bool whole = !encoder->chunk || (encoder->chunk == info->context && !encoder->overlap &&
                                           encoder->pooling == RIDGE_CHUNKS_MEAN);
    return whole && !encoder->cascade && !encoder->reuse.exact_bytes && !encoder->reuse.similar_bytes;
}

double crew_bytes(const crew_config *config, const ridge_model_info *info)
{
    /* Most inputs are far shorter than a long context. */
    const size_t longest = config->encoder.chunk ? config->encoder.chunk : ridge_min(info->context, 512);
    const size_t tokens = ridge_max(longest * ridge_max(config->encoder.batch, 1), RIDGE_BATCH_TOKENS);
    return (double)config->workers *
           work_activation_bytes(info, ridge_min(tokens, RIDGE_MOST_PASS_TOKENS), tokens);
}

static void pin_worker(void *user, size_t worker)
{
    run_crew *crew = user;
    ridge_placement_pin(&crew->engine->placement, worker * crew->threads);
}

/* For the context that is being made. Its thread 0 will be the worker's own. */
static void pin_helper(void *user, size_t thread)
{
    run_crew *crew = user;
    if (thread > 0)
        ridge_placement_pin(&crew->engine->placement, crew->n_contexts * crew->threads + thread);
}

/* Their memory is first written by their own threads, and so lies on their own nodes. */
static ridge_status open_contexts(run_crew *crew, size_t workers, ridge_error *err)
{
    crew->contexts = calloc(workers, sizeof(ridge_ctx *));
    if (!crew->contexts)
        return ridge_out_of_memory(err);
    ridge_ctx_options options = engine_context_options(&crew->engine->config);
    options.threads = crew->threads;
    options.thread_start = pin_helper;
    options.thread_user = crew;
    for (; crew->n_contexts < workers; crew->n_contexts++)
        RIDGE_TRY(ridge_ctx_create(&crew->contexts[crew->n_contexts], &options, err));
    return RIDGE_OK;
}

ridge_status crew_open(run_crew *out, run_engine *engine, const ridge_model *model,
                       const ridge_tokenizer *tokenizer, const crew_config *config, ridge_error *err)
{
    const size_t workers = ridge_max(config->workers, 1);
    *out = (run_crew){.engine = engine, .threads = engine->placement.threads / workers};
    if (!out->threads)
        return ridge_fail(err, RIDGE_INVALID, "%zu workers need at least as many threads, not %zu", workers,
                          engine->placement.threads);
    if (workers > 1)
        RIDGE_TRY(open_contexts(out, workers, err));
    if (!tokenizer)
        return RIDGE_OK;
    ridge_encoder_options options = config->encoder;
    if (config->exits) {
        RIDGE_TRY(ridge_cascade_create(&out->cascade, config->exits, &config->cascade, err));
        options.cascade = out->cascade;
    }
    options.worker_start = pin_worker;
    options.worker_user = out;
    return ridge_encoder_create(&out->encoder, workers > 1 ? out->contexts : &engine->ctx, workers, model,
                                tokenizer, &options, err);
}

ridge_status crew_open_workload(workload *out, run_crew *crew, const ridge_model *model,
                                const work_shape *shape, uint64_t seed, ridge_error *err)
{
    if (!crew->contexts)
        return workload_open(out, crew->engine->ctx, model, shape, seed, err);
    RIDGE_TRY(workload_open(out, crew->contexts[0], model, shape, seed, err));
    out->others = calloc(crew->n_contexts - 1, sizeof *out->others);
    if (!out->others)
        return ridge_out_of_memory(err);
    for (size_t i = 1; i < crew->n_contexts; i++)
        RIDGE_TRY(
            workload_open(&out->others[out->n_others++], crew->contexts[i], model, shape, seed + i, err));
    return ridge_pool_create(&out->pool, crew->n_contexts, NULL, pin_worker, crew, err);
}

void crew_close(run_crew *crew)
{
    ridge_encoder_free(crew->encoder);
    ridge_cascade_free(crew->cascade);
    for (size_t i = 0; i < crew->n_contexts; i++)
        ridge_ctx_free(crew->contexts[i]);
    free(crew->contexts);
    *crew = (run_crew){0};
}
