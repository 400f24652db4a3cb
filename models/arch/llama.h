/* Llama's steps, for the families that differ from it only in their configs. */
#ifndef RIDGE_ARCH_LLAMA_H
#define RIDGE_ARCH_LLAMA_H

#include "models/arch/arch.h"

/* The fields that all of them have. head_dim is what a config without one means; 0 for width / heads. */
void ridge_llama_configure(ridge_config *config, ridge_fields *fields, size_t head_dim);

void ridge_llama_declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config);
void ridge_llama_layer(ridge_pass *pass, const ridge_layer *w);
void ridge_llama_head(ridge_pass *pass, ridge_mat out, const ridge_weights *w);

/* Their GGUF form. Llama's and Mistral's files have the rows of Q and K paired. The first two modules say so,
 * and hide the next two: Qwen's list starts after them. */
extern const ridge_gguf_module ridge_llama_modules[];
#define RIDGE_QWEN_MODULES (ridge_llama_modules + 2)
extern const struct ridge_gguf_fields ridge_llama_fields;

/* Qwen's windows: none without use_sliding_window, and then none in the first max_window_layers. */
void ridge_qwen_windows(ridge_config *config, ridge_fields *fields);

#endif
