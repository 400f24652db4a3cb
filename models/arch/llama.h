/* Llama's steps, for the families that differ from it only in their configs. */
#ifndef RIDGE_ARCH_LLAMA_H
#define RIDGE_ARCH_LLAMA_H

#include "models/arch/arch.h"

/* The fields that all of them have. head_dim is what a config without one means; 0 for width / heads. */
void ridge_llama_configure(ridge_config *config, ridge_fields *fields, size_t head_dim);

void ridge_llama_declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config);
void ridge_llama_layer(ridge_pass *pass, const ridge_layer *w);
void ridge_llama_head(ridge_pass *pass, ridge_mat out, const ridge_weights *w);

/* Qwen's windows: none without use_sliding_window, and then none in the first max_window_layers. */
void ridge_qwen_windows(ridge_config *config, ridge_fields *fields);

#endif
