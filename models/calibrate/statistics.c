/* Runs a model of its own, in which only the current layer has weights, and taps the input of each GEMM. */
#include "models/calibrate/statistics.h"

#include <ridge/session.h>

#include "kernels/core/ctx.h"
#include "models/calibrate/moments.h"
#include "models/fill.h"
#include "models/plan.h"

#include <stdlib.h>

/* Of all the feedback. Blocks are as wide as this allows: 256 columns for a model of 8 billion weights. */
#define BUDGET_BYTES ((size_t)512 << 20)
#define LEAST_BLOCK 32
#define BATCH_TOKENS 512

struct ridge_statistics {
    ridge_recipe recipe;
    ridge_manifest manifest;
    ridge_feedback *feedback; /* for each of its entries; without columns where none is wanted */
    ridge_arena memory;
};

typedef struct {
    ridge_statistics *statistics;
    ridge_ctx *ctx;
    const ridge_calibration *calibration;
    size_t layer;
    ridge_moments *moments; /* for each entry; open while its layer runs */
    ridge_arena vectors, matrices;
    ridge_session *session;
    float *hidden, *outputs;
    ridge_sequence *sequences;
    ridge_error fault;
} gathering;

static bool calibrates(const ridge_entry *entry)
{
    if (!entry->matrix || !entry->multiplied || !ridge_grid_of(entry->matrix->format))
        return false;
    for (size_t i = 0; i < entry->n_pieces; i++)
        if (entry->pieces[i].tensor && entry->pieces[i].tensor->format != entry->matrix->format)
            return true;
    return false;
}

bool ridge_manifest_calibrates(const ridge_manifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++)
        if (calibrates(&manifest->entries[i]))
            return true;
    return false;
}

/* The feedback of the matrix that holds an entry's first piece: another recipe may cut matrices elsewhere. */
static ridge_feedback *feedback_for(const ridge_statistics *statistics, const ridge_entry *wanted)
{
    for (size_t i = 0; i < statistics->manifest.count; i++) {
        const ridge_entry *entry = &statistics->manifest.entries[i];
        for (size_t p = 0; entry->multiplied && p < entry->n_pieces; p++)
            if (entry->pieces[p].tensor == wanted->pieces[0].tensor)
                return &statistics->feedback[i];
    }
    return NULL;
}

const ridge_feedback *ridge_statistics_find(const ridge_statistics *statistics, const ridge_entry *entry)
{
    return statistics && calibrates(entry) ? feedback_for(statistics, entry) : NULL;
}

static void lay_out_feedback(ridge_statistics *statistics, size_t widest)
{
    ridge_arena *arena = &statistics->memory;
    for (size_t i = 0; i < statistics->manifest.count; i++) {
        ridge_feedback *feedback = &statistics->feedback[i];
        if (!feedback->cols)
            continue;
        size_t blocks = ridge_div_up(feedback->cols, widest);
        feedback->block = ridge_div_up(feedback->cols, blocks);
        feedback->order = ridge_arena_take(arena, feedback->cols * sizeof(uint32_t));
        feedback->importance = ridge_arena_take(arena, feedback->cols * sizeof(float));
        feedback->shares = ridge_arena_take(arena, blocks * ridge_triangle(feedback->block) * sizeof(float));
    }
}

static ridge_status plan(ridge_statistics *statistics, const ridge_ctx *ctx, const ridge_manifest *target,
                         ridge_error *err)
{
    RIDGE_TRY(ridge_recipe_parse(&statistics->recipe, "q8_0", err));
    RIDGE_TRY(ridge_manifest_plan(&statistics->manifest, ctx, target->source, &statistics->recipe, err));
    statistics->feedback = calloc(statistics->manifest.count, sizeof *statistics->feedback);
    if (!statistics->feedback)
        return ridge_out_of_memory(err);
    size_t columns = 0, widest = RIDGE_FEEDBACK_MAX_BLOCK;
    for (const ridge_entry *entry = target->entries; entry < target->entries + target->count; entry++) {
        ridge_feedback *feedback = calibrates(entry) ? feedback_for(statistics, entry) : NULL;
        if (feedback && !feedback->cols)
            columns += feedback->cols = entry->cols;
    }
    while (widest > LEAST_BLOCK && columns * (widest / 2) * sizeof(float) > BUDGET_BYTES)
        widest /= 2;
    lay_out_feedback(statistics, widest);
    RIDGE_TRY(ridge_arena_commit(&statistics->memory, &ridge_default_allocator, "the calibration", err));
    lay_out_feedback(statistics, widest);
    return RIDGE_OK;
}

/* Tables are read along with the first layer, and the pooler and the head with the last. */
static size_t layer_of(const ridge_model *model, const ridge_entry *entry)
{
    size_t layers = model->config->info.layers;
    size_t index = ((uintptr_t)entry->matrix - (uintptr_t)model->weights.layers) / sizeof(ridge_layer);
    if (index < layers)
        return index;
    return entry->multiplied ? layers - 1 : 0;
}

/* Only the head's input matters, so it gets weights only where it is the token table too. */
static bool needs_weights(const gathering *g, const ridge_entry *entry)
{
    const ridge_model *model = g->statistics->manifest.model;
    if (entry->matrix == model->weights.tokens)
        return g->layer == 0;
    return entry->matrix && entry->matrix != &model->weights.head && layer_of(model, entry) == g->layer;
}

/* Gives memory to the current layer's matrices and takes it from the others; or to every vector. */
static void lay_out_weights(gathering *g, ridge_arena *arena)
{
    const ridge_manifest *manifest = &g->statistics->manifest;
    for (const ridge_entry *entry = manifest->entries; entry < manifest->entries + manifest->count; entry++) {
        if (arena == &g->vectors && !entry->matrix)
            *entry->vector =
                ridge_arena_take(arena, ridge_round_up(entry->rows, RIDGE_PANEL) * sizeof(float));
        if (arena == &g->matrices && entry->matrix)
            entry->matrix->data =
                needs_weights(g, entry) ? ridge_arena_take(arena, ridge_matrix_bytes(entry->matrix)) : NULL;
    }
}

static ridge_status load_weights(gathering *g, ridge_arena *arena, ridge_error *err)
{
    const ridge_manifest *manifest = &g->statistics->manifest;
    ridge_arena_release(arena);
    lay_out_weights(g, arena);
    RIDGE_TRY(ridge_arena_commit(arena, &ridge_default_allocator, "a layer to calibrate", err));
    lay_out_weights(g, arena);
    for (const ridge_entry *entry = manifest->entries; entry < manifest->entries + manifest->count; entry++)
        if (arena == &g->vectors ? !entry->matrix : needs_weights(g, entry))
            RIDGE_TRY(ridge_fill_entry((ridge_conversion){g->ctx, manifest->source, .entry = entry}, err));
    return RIDGE_OK;
}

static bool see_input(void *user, ridge_mat x, const void *weights, const char *label)
{
    gathering *g = user;
    const ridge_manifest *manifest = &g->statistics->manifest;
    const ridge_tap tap = g->ctx->tap;
    g->ctx->tap = (ridge_tap){0};
    for (size_t i = 0; i < manifest->count && g->fault.status == RIDGE_OK; i++)
        if (g->moments[i].sums && strcmp(manifest->entries[i].label, label) == 0)
            ridge_moments_add(&g->moments[i], g->ctx, x, &g->fault);
    g->ctx->tap = tap;
    return weights != NULL;
}

/* A decoder's sequences take turns in one slot; an encoder's short ones share a pass. */
static ridge_status run_sequences(gathering *g, ridge_error *err)
{
    const ridge_calibration *calibration = g->calibration;
    const ridge_model_info *info = ridge_source_info(g->statistics->manifest.source);
    for (size_t next = 0, token = 0; next < calibration->n_sequences;) {
        ridge_batch batch = {g->sequences, .first_layer = g->layer, .end_layer = g->layer + 1};
        size_t end = token + BATCH_TOKENS;
        do {
            size_t length = calibration->lengths[next++];
            g->sequences[batch.n_sequences++] =
                (ridge_sequence){.tokens = calibration->tokens + token,
                                 .n_tokens = length,
                                 .n_outputs = info->kind == RIDGE_MODEL_CLASSIFIER ? 1 : length,
                                 .hidden = g->hidden + token * info->width};
            token += length;
        } while (info->kind != RIDGE_MODEL_DECODER && next < calibration->n_sequences &&
                 token + calibration->lengths[next] <= end);
        g->ctx->tap = (ridge_tap){see_input, g};
        ridge_status status = ridge_forward(g->session, g->outputs, &batch, err);
        g->ctx->tap = (ridge_tap){0};
        RIDGE_TRY(status);
    }
    return g->fault.status == RIDGE_OK ? RIDGE_OK : ridge_fail(err, g->fault.status, "%s", g->fault.message);
}

static ridge_status run_layer(gathering *g, ridge_error *err)
{
    const ridge_manifest *manifest = &g->statistics->manifest;
    RIDGE_TRY(load_weights(g, &g->matrices, err));
    for (size_t i = 0; i < manifest->count; i++)
        if (g->statistics->feedback[i].cols && layer_of(manifest->model, &manifest->entries[i]) == g->layer)
            RIDGE_TRY(ridge_moments_open(&g->moments[i], &g->statistics->feedback[i], err));
    RIDGE_TRY(run_sequences(g, err));
    for (size_t i = 0; i < manifest->count; i++) {
        const ridge_entry *entry = &manifest->entries[i];
        if (g->moments[i].sums)
            RIDGE_TRY(ridge_moments_finish(&g->moments[i], g->ctx, entry->pieces[0].name,
                                           entry->matrix == manifest->model->weights.tokens, err));
        ridge_moments_close(&g->moments[i]);
    }
    return RIDGE_OK;
}

static ridge_status run_layers(gathering *g, const ridge_progress *progress, ridge_error *err)
{
    const ridge_manifest *manifest = &g->statistics->manifest;
    const ridge_model_info *info = ridge_source_info(manifest->source);
    g->moments = calloc(manifest->count, sizeof *g->moments);
    g->sequences = calloc(BATCH_TOKENS, sizeof *g->sequences);
    g->hidden = calloc(g->calibration->info.tokens, info->width * sizeof(float));
    g->outputs = calloc(ridge_max(g->calibration->longest, BATCH_TOKENS), info->output_width * sizeof(float));
    if (!g->moments || !g->sequences || !g->hidden || !g->outputs)
        return ridge_out_of_memory(err);
    RIDGE_TRY(
        ridge_kv_plan(&manifest->model->kv, g->ctx, &ridge_format_f32, info->kv_heads, info->head_dim, err));
    const ridge_session_options options = {.version = RIDGE_API_VERSION, .context = g->calibration->longest};
    RIDGE_TRY(ridge_session_create(&g->session, g->ctx, manifest->model, &options, err));
    RIDGE_TRY(load_weights(g, &g->vectors, err));

    const uint64_t total = manifest->model->stats.weight_bytes;
    for (g->layer = 0; g->layer < info->layers; g->layer++) {
        RIDGE_TRY(run_layer(g, err));
        if (progress && progress->update)
            progress->update(progress->user, "calibrating", total * (g->layer + 1) / info->layers, total);
    }
    return RIDGE_OK;
}

static void end_gathering(gathering *g)
{
    for (size_t i = 0; g->moments && i < g->statistics->manifest.count; i++)
        ridge_moments_close(&g->moments[i]);
    ridge_session_free(g->session);
    ridge_arena_release(&g->vectors);
    ridge_arena_release(&g->matrices);
    free(g->moments);
    free(g->sequences);
    free(g->hidden);
    free(g->outputs);
}

ridge_status ridge_statistics_gather(ridge_statistics **out, ridge_ctx *ctx, const ridge_manifest *target,
                                     const ridge_calibration *calibration, const ridge_progress *progress,
                                     ridge_error *err)
{
    *out = NULL;
    if (!calibration || !ridge_manifest_calibrates(target))
        return RIDGE_OK;
    gathering g = {.statistics = calloc(1, sizeof *g.statistics), .ctx = ctx, .calibration = calibration};
    if (!g.statistics)
        return ridge_out_of_memory(err);
    ridge_status status = plan(g.statistics, ctx, target, err);
    if (status == RIDGE_OK)
        status = run_layers(&g, progress, err);
    end_gathering(&g);
    if (status == RIDGE_OK)
        *out = g.statistics;
    else
        ridge_statistics_free(g.statistics);
    return status;
}

void ridge_statistics_free(ridge_statistics *statistics)
{
    if (!statistics)
        return;
    ridge_arena_release(&statistics->memory);
    ridge_manifest_release(&statistics->manifest);
    free(statistics->feedback);
    free(statistics);
}
