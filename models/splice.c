#include "models/splice.h"

#include "kernels/core/common.h"
#include "models/weights.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset, parts;
} roles[] = {
    {"qkv", offsetof(ridge_layer, qkv), RIDGE_COUNT(((ridge_layer *)NULL)->qkv)},
    {"attn_out", offsetof(ridge_layer, attn_out), 1},
    {"ffn_up", offsetof(ridge_layer, ffn_up), RIDGE_COUNT(((ridge_layer *)NULL)->ffn_up)},
    {"ffn_down", offsetof(ridge_layer, ffn_down), 1},
};

typedef struct {
    ridge_splice_tensor about;
    const ridge_matrix *base, *donor;
    size_t parts;
    ridge_matrix *place; /* in the view; NULL for a table of embeddings, which is only pointed to */
    bool embeds;
} graft;

struct ridge_splice {
    const ridge_model *base;
    ridge_model view;
    graft *grafts;
    size_t count, selected;
};

static uint64_t stored_bytes(const ridge_matrix *parts, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count && parts[i].rows; i++)
        bytes += parts[i].rows * parts[i].format->row_bytes(parts[i].cols);
    return bytes;
}

static void add(ridge_splice *splice, const char *name, size_t first_layer, graft g)
{
    bool differs = false;
    g.about = (ridge_splice_tensor){.first_layer = first_layer,
                                    .base_bytes = stored_bytes(g.base, g.parts),
                                    .donor_bytes = stored_bytes(g.donor, g.parts)};
    snprintf(g.about.name, sizeof g.about.name, "%s", name);
    for (size_t i = 0; i < g.parts && g.donor[i].rows; i++) {
        differs |= g.donor[i].format != g.base[i].format || g.donor[i].rows != g.base[i].rows;
        ridge_list_append(g.about.formats, sizeof g.about.formats, g.donor[i].format->name);
    }
    if (differs)
        splice->grafts[splice->count++] = g;
}

static void list_tensors(ridge_splice *splice, const ridge_weights *base, const ridge_weights *donor)
{
    ridge_weights *view = &splice->view.weights;
    size_t layers = splice->base->config->info.layers;
    bool tied = donor->tokens == &donor->head && base->tokens == &base->head;
    add(splice, tied ? "emb+head" : "emb", 0,
        (graft){.base = base->tokens,
                .donor = donor->tokens,
                .parts = 1,
                .place = tied ? &view->head : NULL,
                .embeds = true});
    for (size_t layer = 0; layer < layers; layer++) {
        for (size_t i = 0; i < RIDGE_COUNT(roles); i++) {
            char name[48];
            snprintf(name, sizeof name, "layers.%zu.%s", layer, roles[i].name);
            add(splice, name, layer,
                (graft){.base = (const void *)((const char *)&base->layers[layer] + roles[i].offset),
                        .donor = (const void *)((const char *)&donor->layers[layer] + roles[i].offset),
                        .parts = roles[i].parts,
                        .place = (void *)((char *)&view->layers[layer] + roles[i].offset)});
        }
    }
    add(splice, "pooler", layers - 1,
        (graft){.base = &base->pooler, .donor = &donor->pooler, .parts = 1, .place = &view->pooler});
    if (!tied)
        add(splice, "head", layers - 1,
            (graft){.base = &base->head, .donor = &donor->head, .parts = 1, .place = &view->head});
}

ridge_status ridge_splice_create(ridge_splice **out, const ridge_model *base, const ridge_model *donor,
                                 ridge_error *err)
{
    *out = NULL;
    if (base->config != donor->config)
        return ridge_fail(err, RIDGE_INVALID, "only models from one source can be spliced");
    size_t n_layers = base->config->info.layers;
    ridge_splice *splice = calloc(1, sizeof *splice);
    ridge_layer *layers = calloc(n_layers, sizeof *layers);
    graft *grafts = calloc(n_layers * RIDGE_COUNT(roles) + 3, sizeof *grafts); /* emb, pooler and head */
    if (!splice || !layers || !grafts) {
        free(splice);
        free(layers);
        free(grafts);
        return ridge_out_of_memory(err);
    }
    *splice = (ridge_splice){.base = base, .view = *base, .grafts = grafts, .selected = SIZE_MAX};
    splice->view.weights.layers = memcpy(layers, base->weights.layers, n_layers * sizeof *layers);
    splice->view.gates_apart |= donor->gates_apart;
    list_tensors(splice, &base->weights, &donor->weights);
    *out = splice;
    return RIDGE_OK;
}

void ridge_splice_free(ridge_splice *splice)
{
    if (!splice)
        return;
    free(splice->view.weights.layers);
    free(splice->grafts);
    free(splice);
}

size_t ridge_splice_count(const ridge_splice *splice)
{
    return splice->count;
}

const ridge_splice_tensor *ridge_splice_at(const ridge_splice *splice, size_t index)
{
    return &splice->grafts[index].about;
}

const ridge_model *ridge_splice_model(const ridge_splice *splice)
{
    return &splice->view;
}

static void put(ridge_splice *splice, size_t index, bool from_donor)
{
    if (index >= splice->count)
        return;
    const graft *g = &splice->grafts[index];
    const ridge_matrix *from = from_donor ? g->donor : g->base;
    if (g->place)
        memcpy(g->place, from, g->parts * sizeof *from);
    if (g->embeds)
        splice->view.weights.tokens = from;
}

void ridge_splice_select(ridge_splice *splice, size_t index)
{
    put(splice, splice->selected, false);
    put(splice, index, true);
    splice->selected = index;
}
