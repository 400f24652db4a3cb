/* A recipe says which number format each part of a model gets: BASE[+PART=FORMAT]..., in any letter case.
 * BASE is a format, a mix such as q4_k_m, or `stored`. */
#ifndef RIDGE_RECIPE_H
#define RIDGE_RECIPE_H

#include <ridge/registry.h>

typedef enum {
    RIDGE_PART_EMB,  /* the token embeddings */
    RIDGE_PART_HEAD, /* a decoder's output matrix; an encoder's pooler and classifier */
    RIDGE_PART_ATTN,
    RIDGE_PART_FFN,
    RIDGE_PART_KV, /* the KV cache */
    RIDGE_PART_END,
} ridge_part;

typedef struct {
    char name[128];                            /* in lower case, with parts in the order above */
    const ridge_format *base;                  /* a mix's commonest format; NULL for `stored` */
    const ridge_format *parts[RIDGE_PART_END]; /* NULL where the recipe does not name the part */
} ridge_recipe;

ridge_status ridge_recipe_parse(ridge_recipe *out, const char *text, ridge_error *err);

/* The same, with the formats of a registry. */
ridge_status ridge_recipe_parse_with(ridge_recipe *out, const ridge_registry *registry, const char *text,
                                     ridge_error *err);

#endif
