/* Inputs are cut into chunks, and chunks are queued in batches. When a round of them is full the workers run
 * it, in any order, and then the caller pools the rows in the order of the text. */
#include "kernels/core/common.h"
#include "kernels/core/pool.h"
#include "models/encode/answer_cache.h"
#include "models/encode/pooling.h"
#include "models/encode/worker.h"

#include <stdlib.h>

/* A round has this many chunks for each worker, or else that many batches. */
#define ROUND_CHUNKS 1024
#define ROUND_BATCHES 8
#define MOST_BATCH 65536

struct ridge_encoder {
    ridge_encoder_options options;
    ridge_cutter cutter;
    ridge_pool *pool;
    ridge_worker *workers;
    size_t n_workers;
    ridge_answer_cache *cache; /* or NULL */

    /* The round. */
    ridge_chunk_job *jobs;
    float *rows;    /* one for each job */
    size_t *starts; /* the first job of each batch */
    size_t n_jobs, most_jobs, n_batches;
    size_t batch_tokens; /* of the last batch */

    ridge_chunk_tally tally;
    float *values; /* of the last call's answers */
    size_t most_rows;
};

static ridge_status allocate(ridge_encoder *encoder, size_t workers, ridge_error *err)
{
    const size_t width = encoder->cutter.info->output_width;
    const size_t batch = ridge_max(encoder->options.batch, 1);
    encoder->most_jobs = workers * batch * ridge_max(ROUND_CHUNKS / batch, ROUND_BATCHES);
    encoder->workers = calloc(workers, sizeof *encoder->workers);
    encoder->jobs = calloc(encoder->most_jobs, sizeof *encoder->jobs);
    encoder->rows = calloc(encoder->most_jobs, width * sizeof *encoder->rows);
    encoder->starts = calloc(encoder->most_jobs + 1, sizeof *encoder->starts);
    encoder->tally = (ridge_chunk_tally){.info = encoder->cutter.info,
                                         .pooling = encoder->options.pooling,
                                         .sums = calloc(width, sizeof(double)),
                                         .votes = calloc(width, sizeof(double))};
    if (!encoder->workers || !encoder->jobs || !encoder->rows || !encoder->starts || !encoder->tally.sums ||
        !encoder->tally.votes)
        return ridge_out_of_memory(err);
    return RIDGE_OK;
}

static ridge_status start_workers(ridge_encoder *encoder, ridge_ctx *const *contexts, size_t workers,
                                  const ridge_model *model, ridge_error *err)
{
    size_t lead;
    RIDGE_TRY(ridge_chunk_lead(&lead, encoder->cutter.tokenizer, err));
    RIDGE_TRY(allocate(encoder, workers, err));
    RIDGE_TRY(ridge_answer_cache_create(&encoder->cache, contexts[0], model, &encoder->options.reuse, err));
    for (size_t i = 0; i < workers; i++) {
        for (size_t other = 0; other < i; other++)
            if (contexts[other] == contexts[i])
                return ridge_fail(err, RIDGE_INVALID, "workers %zu and %zu have the same context", other, i);
        encoder->workers[encoder->n_workers++] =
            (ridge_worker){.ctx = contexts[i], .model = model, .cutter = &encoder->cutter, .lead = lead};
    }
    return ridge_pool_create(&encoder->pool, workers, NULL, encoder->options.worker_start,
                             encoder->options.worker_user, err);
}

ridge_status ridge_encoder_create(ridge_encoder **out, ridge_ctx *const *contexts, size_t workers,
                                  const ridge_model *model, const ridge_tokenizer *tokenizer,
                                  const ridge_encoder_options *options, ridge_error *err)
{
    const ridge_model_info *info = ridge_model_get_info(model);
    RIDGE_TRY(ridge_encoder_check(info, tokenizer, options, NULL, err));
    if (!workers || workers > RIDGE_MAX_THREADS || options->batch > MOST_BATCH)
        return ridge_fail(err, RIDGE_INVALID, "an encoder has 1 to %d workers, and a batch of at most %d",
                          RIDGE_MAX_THREADS, MOST_BATCH);
    ridge_encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return ridge_out_of_memory(err);
    encoder->options = *options;
    encoder->cutter = (ridge_cutter){info, tokenizer, &encoder->options};
    ridge_status status = start_workers(encoder, contexts, workers, model, err);
    if (status != RIDGE_OK) {
        ridge_encoder_free(encoder);
        return status;
    }
    *out = encoder;
    return RIDGE_OK;
}

void ridge_encoder_free(ridge_encoder *encoder)
{
    if (!encoder)
        return;
    ridge_pool_free(encoder->pool);
    ridge_answer_cache_free(encoder->cache);
    for (size_t i = 0; i < encoder->n_workers; i++)
        ridge_worker_release(&encoder->workers[i]);
    free(encoder->workers);
    free(encoder->jobs);
    free(encoder->rows);
    free(encoder->starts);
    free(encoder->tally.sums);
    free(encoder->tally.votes);
    free(encoder->values);
    free(encoder);
}

static void run_batch(void *arg, size_t batch, size_t thread)
{
    ridge_encoder *encoder = arg;
    ridge_worker *worker = &encoder->workers[thread];
    const size_t *starts = encoder->starts + batch;
    if (worker->failure.status == RIDGE_OK)
        (void)ridge_worker_run(worker, encoder->jobs + starts[0], starts[1] - starts[0], &worker->failure);
}

static void pool_job(ridge_encoder *encoder, const ridge_chunk_job *job)
{
    const ridge_model_info *info = encoder->cutter.info;
    ridge_encoder_answer *answer = job->answer;
    answer->chunks++;
    answer->layers = ridge_max(answer->layers, job->layers);
    if (info->kind == RIDGE_MODEL_TAGGER)
        return;
    ridge_chunk_tally_add(&encoder->tally, answer->values, job->out, job->chunk.end - job->chunk.begin);
    if (!job->chunk.last)
        return;
    ridge_chunk_tally_finish(&encoder->tally, answer->values);
    if (info->kind == RIDGE_MODEL_ENCODER && encoder->options.embedding.normalize)
        ridge_normalize_row(answer->values, info->output_width);
}

/* Leaves the encoder ready for another round, even on failure. */
static ridge_status run_round(ridge_encoder *encoder, ridge_error *err)
{
    encoder->starts[encoder->n_batches] = encoder->n_jobs;
    ridge_pool_run(encoder->pool, encoder->n_batches, true, run_batch, encoder);
    ridge_status status = RIDGE_OK;
    for (ridge_worker *worker = encoder->workers; worker < encoder->workers + encoder->n_workers; worker++) {
        if (worker->failure.status != RIDGE_OK)
            status = ridge_fail(err, worker->failure.status, "%s", worker->failure.message);
        worker->failure.status = RIDGE_OK;
    }
    for (size_t i = 0; i < encoder->n_jobs && status == RIDGE_OK; i++)
        pool_job(encoder, &encoder->jobs[i]);
    if (status != RIDGE_OK)
        ridge_chunk_tally_finish(&encoder->tally, encoder->rows);
    encoder->n_jobs = encoder->n_batches = 0;
    return status;
}

static bool fits_last_batch(const ridge_encoder *encoder, const ridge_chunk *chunk)
{
    if (!encoder->n_batches)
        return false;
    if (encoder->options.batch)
        return encoder->n_jobs - encoder->starts[encoder->n_batches - 1] < encoder->options.batch;
    return encoder->batch_tokens + chunk->n_tokens <= RIDGE_BATCH_TOKENS;
}

static ridge_status queue_input(ridge_encoder *encoder, ridge_encoder_answer *answer,
                                const ridge_encoder_input *input, ridge_error *err)
{
    const ridge_model_info *info = encoder->cutter.info;
    for (ridge_chunk chunk = ridge_chunk_next(&encoder->cutter, input, NULL);;
         chunk = ridge_chunk_next(&encoder->cutter, input, &chunk)) {
        if (encoder->n_jobs == encoder->most_jobs)
            RIDGE_TRY(run_round(encoder, err));
        if (!fits_last_batch(encoder, &chunk)) {
            encoder->starts[encoder->n_batches++] = encoder->n_jobs;
            encoder->batch_tokens = 0;
        }
        float *out = info->kind == RIDGE_MODEL_TAGGER ? answer->values + chunk.own_begin * info->output_width
                                                      : encoder->rows + encoder->n_jobs * info->output_width;
        encoder->jobs[encoder->n_jobs++] =
            (ridge_chunk_job){.input = input, .answer = answer, .chunk = chunk, .out = out};
        encoder->batch_tokens += chunk.n_tokens;
        if (chunk.last)
            return RIDGE_OK;
    }
}

/* Checks every input, and gives each answer its rows. */
static ridge_status prepare_answers(ridge_encoder *encoder, ridge_encoder_answer *answers,
                                    const ridge_encoder_input *inputs, size_t count, ridge_error *err)
{
    const ridge_cutter *cutter = &encoder->cutter;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        ridge_error cause;
        if (ridge_encoder_check(cutter->info, cutter->tokenizer, cutter->options, &inputs[i], &cause) !=
            RIDGE_OK)
            return ridge_fail(err, cause.status, "input %zu: %s", i + 1, cause.message);
        answers[i] = (ridge_encoder_answer){
            .rows = cutter->info->kind == RIDGE_MODEL_TAGGER ? inputs[i].text->count : 1};
        rows += answers[i].rows;
    }
    if (rows >= encoder->most_rows) {
        free(encoder->values);
        encoder->values = calloc(rows + 1, cutter->info->output_width * sizeof *encoder->values);
        encoder->most_rows = encoder->values ? rows + 1 : 0;
        if (!encoder->values)
            return ridge_out_of_memory(err);
    }
    for (size_t i = 0, row = 0; i < count; row += answers[i++].rows)
        answers[i].values = encoder->values + row * cutter->info->output_width;
    return RIDGE_OK;
}

/* Runs the inputs whose answers no cache has given. */
static ridge_status run_misses(ridge_encoder *encoder, ridge_encoder_answer *answers,
                               const ridge_encoder_input *inputs, size_t count, ridge_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (answers[i].hit == RIDGE_HIT_NONE)
            RIDGE_TRY(queue_input(encoder, &answers[i], &inputs[i], err));
    return run_round(encoder, err);
}

ridge_status ridge_encode(ridge_encoder *encoder, ridge_encoder_answer *answers,
                          const ridge_encoder_input *inputs, size_t count, ridge_error *err)
{
    RIDGE_TRY(prepare_answers(encoder, answers, inputs, count, err));
    if (!encoder->cache)
        return run_misses(encoder, answers, inputs, count, err);
    ridge_status status = ridge_answer_cache_look_up(encoder->cache, answers, inputs, count, err);
    if (status == RIDGE_OK)
        status = run_misses(encoder, answers, inputs, count, err);
    if (status == RIDGE_OK)
        ridge_answer_cache_settle(encoder->cache, answers, count);
    else
        ridge_answer_cache_clear(encoder->cache);
    return status;
}

void ridge_encoder_forget(ridge_encoder *encoder)
{
    if (encoder->cache)
        ridge_answer_cache_clear(encoder->cache);
}
