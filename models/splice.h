/* A model with one tensor taken from another recipe of the same source. No weights are copied. */
#ifndef RIDGE_MODELS_SPLICE_H
#define RIDGE_MODELS_SPLICE_H

#include <ridge/model.h>

/* What a pass multiplies by in one step: Q, K and V count as one tensor, as do gate and up. */
typedef struct {
    char name[48];      /* such as "layers.3.ffn_down", "emb", "head", or "emb+head" where they are tied */
    char formats[96];   /* the donor's; with commas between, if its parts differ */
    size_t first_layer; /* the hidden states that enter this layer do not depend on it */
    uint64_t base_bytes, donor_bytes;
} ridge_splice_tensor;

typedef struct ridge_splice ridge_splice;

/* Both models must outlive the splice. */
ridge_status ridge_splice_create(ridge_splice **out, const ridge_model *base, const ridge_model *donor,
                                 ridge_error *err);
void ridge_splice_free(ridge_splice *splice);

/* The tensors whose formats differ between the two, in order of first_layer. */
size_t ridge_splice_count(const ridge_splice *splice);
const ridge_splice_tensor *ridge_splice_at(const ridge_splice *splice, size_t index);

/* Borrowed. Its stats and its KV cache's format are the base's. */
const ridge_model *ridge_splice_model(const ridge_splice *splice);

/* Makes that model the base with this one tensor of the donor's; past the last, the base alone, as it is at
 * first. Its sessions stay valid, but none may be running. */
void ridge_splice_select(ridge_splice *splice, size_t index);

#endif
