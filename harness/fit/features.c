#include "harness/fit/features.h"

#include "harness/tasks/data_table.h"
#include "kernels/core/common.h"
#include "models/encode/pooling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_TOKENS 512

ridge_status features_plan(feature_set *out, const text_set *texts, const ridge_cutter *cutter,
                           ridge_error *err)
{
    *out = (feature_set){0};
    size_t room = 0;
    for (size_t text = 0; text < texts->data.count + texts->n_splices; text++) {
        for (ridge_chunk chunk = ridge_chunk_next(cutter, &texts->inputs[text], NULL);;
             chunk = ridge_chunk_next(cutter, &texts->inputs[text], &chunk)) {
            feature_row *rows = data_make_room(out->rows, &room, out->count + 1, sizeof *rows);
            if (!rows)
                return ridge_out_of_memory(err);
            out->rows = rows;
            rows[out->count++] = (feature_row){text, chunk};
            out->longest = ridge_max(out->longest, chunk.n_tokens);
            if (chunk.last)
                break;
        }
    }
    return RIDGE_OK;
}

void features_release(feature_set *features)
{
    for (size_t i = 0; i < RIDGE_MAX_EXITS; i++)
        free(features->exits[i]);
    free(features->outputs);
    free(features->rows);
}

typedef struct {
    feature_set *features;
    const text_set *texts;
    const ridge_cutter *cutter;
    const ridge_fitted *fitted;
    ridge_session *session;
    /* The batch: rows [first, first + count), of at most `room` tokens. */
    size_t first, count, room;
    ridge_sequence *sequences;
    ridge_tokens wrapped;
    int32_t *ids, *types;
    float *hidden, *outputs;
} extraction;

static ridge_status pack(extraction *x, ridge_error *err)
{
    const ridge_model_info *info = x->cutter->info;
    const feature_row *row = x->features->rows + x->first, *end = x->features->rows + x->features->count;
    x->count = 0;
    for (size_t at = 0; row < end && at + row->chunk.n_tokens <= x->room; at += row++->chunk.n_tokens) {
        const size_t tokens = row->chunk.n_tokens;
        RIDGE_TRY(ridge_chunk_wrap(&x->wrapped, x->types + at, x->cutter->tokenizer,
                                   &x->texts->inputs[row->text], &row->chunk, err));
        memcpy(x->ids + at, x->wrapped.ids, tokens * sizeof *x->ids);
        x->sequences[x->count++] =
            (ridge_sequence){.tokens = x->ids + at,
                             .token_types = x->types + at,
                             .n_tokens = tokens,
                             .n_outputs = info->kind == RIDGE_MODEL_ENCODER ? tokens : 1,
                             .hidden = x->hidden + at * info->width};
    }
    return RIDGE_OK;
}

static ridge_status refuse_output(const corpus *data, size_t text, ridge_error *err)
{
    if (text >= data->count)
        return ridge_fail(err, RIDGE_INVALID, "%s: the model's output for a splice is not finite",
                          data->path);
    return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: the model's output is not finite",
                      data->rows[text].path, data->rows[text].line);
}

static ridge_status run_batch(extraction *x, ridge_error *err)
{
    const ridge_model_info *info = x->cutter->info;
    RIDGE_TRY(pack(x, err));
    ridge_batch batch = {.sequences = x->sequences, .n_sequences = x->count};
    for (size_t e = 0; e < x->fitted->n_exits; e++, batch.first_layer = batch.end_layer) {
        batch.end_layer = x->fitted->exits[e].layers;
        RIDGE_TRY(ridge_forward(x->session, NULL, &batch, err));
        for (size_t i = 0; i < x->count; i++)
            ridge_exit_features(x->features->exits[e] + (x->first + i) * RIDGE_EXIT_POOLS * info->width,
                                x->sequences[i].hidden, x->sequences[i].n_tokens, info->width);
    }
    batch.end_layer = 0;
    RIDGE_TRY(ridge_forward(x->session, x->outputs, &batch, err));
    const float *rows = x->outputs;
    for (size_t i = 0; i < x->count; rows += x->sequences[i++].n_outputs * info->output_width) {
        float *pooled = x->features->outputs + (x->first + i) * info->output_width;
        ridge_pool_tokens(pooled, rows, x->sequences[i].n_outputs, info->output_width, RIDGE_TOKENS_MEAN);
        if (!isfinite(ridge_dot(pooled, pooled, info->output_width)))
            return refuse_output(&x->texts->data, x->features->rows[x->first + i].text, err);
    }
    return RIDGE_OK;
}

ridge_status features_extract(feature_set *features, ridge_ctx *ctx, const ridge_model *model,
                              const text_set *texts, const ridge_cutter *cutter, const ridge_fitted *fitted,
                              const ridge_progress *progress, ridge_error *err)
{
    const ridge_model_info *info = cutter->info;
    const size_t room = ridge_max(features->longest, BATCH_TOKENS);
    extraction x = {features,
                    texts,
                    cutter,
                    fitted,
                    .room = room,
                    .sequences = calloc(room, sizeof *x.sequences),
                    .ids = calloc(room, sizeof *x.ids),
                    .types = calloc(room, sizeof *x.types),
                    .hidden = calloc(room, info->width * sizeof(float)),
                    .outputs = calloc(room, info->output_width * sizeof(float))};
    features->outputs = calloc(features->count, info->output_width * sizeof(float));
    bool whole = x.sequences && x.ids && x.types && x.hidden && x.outputs && features->outputs;
    for (size_t e = 0; e < fitted->n_exits; e++) {
        features->exits[e] = calloc(features->count, RIDGE_EXIT_POOLS * info->width * sizeof(float));
        whole = whole && features->exits[e];
    }
    const ridge_session_options options = {.version = RIDGE_API_VERSION, .context = features->longest};
    ridge_status status =
        whole ? ridge_session_create(&x.session, ctx, model, &options, err) : ridge_out_of_memory(err);
    for (; x.first < features->count && status == RIDGE_OK; x.first += x.count) {
        status = run_batch(&x, err);
        progress->update(progress->user, "encoding", x.first + x.count, features->count);
    }
    ridge_session_free(x.session);
    ridge_tokens_release(&x.wrapped);
    free(x.sequences);
    free(x.ids);
    free(x.types);
    free(x.hidden);
    free(x.outputs);
    return status;
}
