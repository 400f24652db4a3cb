/* What is particular to the GGUF form of a family of decoders, as llama.cpp has it. An architecture that
 * points to no family is saved in our own form, which keeps its config.json and its tensors' names. */
#ifndef RIDGE_GGUF_FAMILY_H
#define RIDGE_GGUF_FAMILY_H

#include "models/config.h"
#include "models/piece.h"

typedef struct {
    /* As the architecture declares it: all that follows a layer's number, or else the last word. */
    const char *module;
    const char *name; /* in GGUF, after "blk.N." */
    bool paired;      /* see ridge_row_order */
} ridge_gguf_module;

/* A part of config.json that GGUF has no keys for. */
typedef struct {
    const char *json;
    const char *tensor; /* it holds if the file has this tensor; NULL for always */
} ridge_gguf_implied;

typedef struct ridge_gguf_family {
    const char *name;                 /* general.architecture */
    const ridge_gguf_module *modules; /* ends with a zeroed one */
    /* What config.json calls the sizes that GGUF has keys for. kv_heads and head_dim may be NULL. */
    const struct ridge_gguf_fields {
        const char *layers, *width, *ffn_width, *heads, *kv_heads, *head_dim, *context, *epsilon;
    } * fields;
    ridge_gguf_implied implied[2];
    ridge_activation activation; /* which must be the architecture's default */
    bool rms_norm;
    bool rope_factors; /* the tensor rope_freqs.weight may slow each pair of a head */
    bool window;       /* this is the architecture of that name for files with attention.sliding_window */
    /* Any other feature of a config that llama.cpp's model of that name lacks, or NULL. May be NULL. */
    const char *(*obstacle)(const ridge_config *config);
} ridge_gguf_family;

/* After the family's name. */
static inline const char *ridge_gguf_epsilon_key(const ridge_gguf_family *family)
{
    return family->rms_norm ? "attention.layer_norm_rms_epsilon" : "attention.layer_norm_epsilon";
}

/* What GGUF calls the tensor that is declared by that name. A name that the family does not list stays, as
 * all do if it is NULL. Returns whether the rows are paired. */
bool ridge_gguf_name(char out[RIDGE_MAX_NAME], const ridge_gguf_family *family, const char *name);

#endif
