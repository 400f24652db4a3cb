/* Mixes: recipes that give more bits to the tensors that need them most. Each gives a tensor the type that
 * llama-quantize gives it. */
#ifndef RIDGE_MODELS_MIXES_H
#define RIDGE_MODELS_MIXES_H

#include <ridge/model.h>

typedef enum {
    RIDGE_ROLE_VALUE, /* V, or a tensor that holds Q, K and V together */
    RIDGE_ROLE_ATTN_OUT,
    RIDGE_ROLE_DOWN,
    RIDGE_ROLE_HEAD, /* a decoder's */
    RIDGE_ROLE_OTHER,
} ridge_role;

typedef struct ridge_mix ridge_mix;

/* In any letter case; NULL if there is none. */
const ridge_mix *ridge_mix_find(const char *name);

/* The mix that a recipe starts with, or NULL. The recipe's base is then the mix's commonest format. */
const ridge_mix *ridge_mix_of(const ridge_recipe *recipe);

/* NULL past the last. */
const ridge_mix *ridge_mix_at(size_t index);

const char *ridge_mix_name(const ridge_mix *mix);
const ridge_format *ridge_mix_base(const ridge_mix *mix);

/* The format of a tensor, before any fall-back. */
const ridge_format *ridge_mix_format(const ridge_mix *mix, const ridge_model_info *info, ridge_role role,
                                     size_t layer);

/* The format itself if its blocks fit the width; or else one of at least as many bits with blocks of 32; or
 * else f16. */
const ridge_format *ridge_format_fitting(const ridge_format *format, size_t cols);

#endif
