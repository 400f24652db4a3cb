/* The steps of models that put a LayerNorm before attention and before the feed-forward network. */
#ifndef RIDGE_ARCH_PRE_NORM_H
#define RIDGE_ARCH_PRE_NORM_H

#include "models/arch/arch.h"

/* A layer that declares no attn_norm attends to its input as it is. */
void ridge_pre_norm_layer(ridge_pass *pass, const ridge_layer *w);

/* A decoder's head. */
void ridge_pre_norm_logits(ridge_pass *pass, ridge_mat out, const ridge_weights *w);

#endif
