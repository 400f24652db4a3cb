#include "models/encode/worker.h"

#include "kernels/core/common.h"
#include "models/encode/cascade.h"
#include "models/encode/pooling.h"

#include <stdlib.h>
#include <string.h>

void ridge_worker_release(ridge_worker *worker)
{
    ridge_session_free(worker->session);
    ridge_tokens_release(&worker->wrapped);
    free(worker->ids);
    free(worker->types);
    free(worker->sequences);
    free(worker->layers);
    free(worker->rows);
    *worker = (ridge_worker){
        .ctx = worker->ctx, .model = worker->model, .cutter = worker->cutter, .lead = worker->lead};
}

static size_t doubled_to(size_t needed)
{
    size_t size = RIDGE_BATCH_TOKENS;
    while (size < needed)
        size *= 2;
    return size;
}

static ridge_status make_room(ridge_worker *worker, const ridge_chunk_job *jobs, size_t count,
                              ridge_error *err)
{
    const ridge_model_info *info = worker->cutter->info;
    size_t tokens = 0, longest = 0;
    for (size_t i = 0; i < count; i++) {
        tokens += jobs[i].chunk.n_tokens;
        longest = ridge_max(longest, jobs[i].chunk.n_tokens);
    }
    if (tokens <= worker->tokens && longest <= worker->context)
        return RIDGE_OK;
    tokens = doubled_to(ridge_max(tokens, worker->tokens));
    ridge_worker_release(worker);
    worker->ids = calloc(tokens, sizeof *worker->ids);
    worker->types = calloc(tokens, sizeof *worker->types);
    worker->sequences = calloc(tokens, sizeof *worker->sequences);
    worker->layers = calloc(tokens, sizeof *worker->layers);
    worker->rows = calloc(tokens, info->output_width * sizeof *worker->rows);
    if (!worker->ids || !worker->types || !worker->sequences || !worker->layers || !worker->rows)
        return ridge_out_of_memory(err);
    ridge_session_options options = {.version = RIDGE_API_VERSION,
                                     .context = ridge_min(tokens, info->context),
                                     .pass_tokens = ridge_min(tokens, RIDGE_MOST_PASS_TOKENS)};
    RIDGE_TRY(ridge_session_create(&worker->session, worker->ctx, worker->model, &options, err));
    worker->context = options.context;
    worker->tokens = tokens;
    return RIDGE_OK;
}

static ridge_status pack(ridge_worker *worker, const ridge_chunk_job *jobs, size_t count, ridge_error *err)
{
    const bool classifier = worker->cutter->info->kind == RIDGE_MODEL_CLASSIFIER;
    for (size_t i = 0, at = 0; i < count; at += jobs[i++].chunk.n_tokens) {
        const size_t n_tokens = jobs[i].chunk.n_tokens;
        RIDGE_TRY(ridge_chunk_wrap(&worker->wrapped, worker->types + at, worker->cutter->tokenizer,
                                   jobs[i].input, &jobs[i].chunk, err));
        memcpy(worker->ids + at, worker->wrapped.ids, n_tokens * sizeof *worker->ids);
        worker->sequences[i] = (ridge_sequence){.tokens = worker->ids + at,
                                                .token_types = worker->types + at,
                                                .n_tokens = n_tokens,
                                                .n_outputs = classifier ? 1 : n_tokens};
    }
    return RIDGE_OK;
}

/* Runs the first count of worker->sequences. Sets their rows in order, and how many layers each took. */
static ridge_status run_packed(ridge_worker *worker, size_t count, ridge_error *err)
{
    const ridge_cascade *cascade = worker->cutter->options->cascade;
    if (cascade)
        return ridge_cascade_forward(worker->session, worker->rows, worker->layers, cascade,
                                     worker->sequences, count, err);
    for (size_t i = 0; i < count; i++)
        worker->layers[i] = worker->cutter->info->layers;
    ridge_batch batch = {.sequences = worker->sequences, .n_sequences = count};
    return ridge_forward(worker->session, worker->rows, &batch, err);
}

/* A chunk that starts within an entity cannot see so, and says B-. As I-, its first word carries on an entity
 * of the same type, and still opens one after anything else. */
static void continue_entity(float *row, const ridge_model_info *info)
{
    for (size_t b = 0; b < info->output_width; b++) {
        for (size_t i = 0; i < info->output_width && strncmp(info->labels[b], "B-", 2) == 0; i++) {
            if (info->labels[i][0] == 'I' && strcmp(info->labels[i] + 1, info->labels[b] + 1) == 0 &&
                row[b] > row[i]) {
                const float opens = row[b];
                row[b] = row[i];
                row[i] = opens;
            }
        }
    }
}

static void deliver(const ridge_worker *worker, const ridge_chunk_job *job, const float *rows)
{
    const ridge_model_info *info = worker->cutter->info;
    const ridge_chunk *chunk = &job->chunk;
    const size_t width = info->output_width;
    if (info->kind == RIDGE_MODEL_CLASSIFIER) {
        memcpy(job->out, rows, width * sizeof *rows);
    } else if (info->kind == RIDGE_MODEL_ENCODER) {
        ridge_pool_tokens(job->out, rows, chunk->n_tokens, width, worker->cutter->options->embedding.pooling);
    } else {
        memcpy(job->out, rows + (worker->lead + chunk->own_begin - chunk->begin) * width,
               (chunk->own_end - chunk->own_begin) * width * sizeof *rows);
        if (chunk->begin > 0 && chunk->own_begin == chunk->begin)
            continue_entity(job->out, info);
    }
}

ridge_status ridge_worker_run(ridge_worker *worker, ridge_chunk_job *jobs, size_t count, ridge_error *err)
{
    RIDGE_TRY(make_room(worker, jobs, count, err));
    RIDGE_TRY(pack(worker, jobs, count, err));
    RIDGE_TRY(run_packed(worker, count, err));
    const float *rows = worker->rows;
    for (size_t i = 0; i < count; i++) {
        deliver(worker, &jobs[i], rows);
        jobs[i].layers = worker->layers[i];
        rows += worker->sequences[i].n_outputs * worker->cutter->info->output_width;
    }
    return RIDGE_OK;
}
