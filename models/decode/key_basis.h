/* The offsets and scales under which a quantized cache stores keys (see ridge_kv).
 *
 * Keys have a few channels that are large and nearly constant, and so do queries. The first would take a
 * block's whole range, and the second would magnify what is lost. Both belong to the weights more than to the
 * text, so a short pass over arbitrary tokens finds them, whichever part of a layer they come from. */
#ifndef RIDGE_DECODE_KEY_BASIS_H
#define RIDGE_DECODE_KEY_BASIS_H

#include "models/weights.h"

/* Sets a loaded model's key_means and key_scales, if its cache's format gains from them. */
ridge_status ridge_key_basis_measure(ridge_model *model, ridge_ctx *ctx, ridge_error *err);

/* Fills offsets, [layers][tiles][kv_heads * head_dim], with the mean key of each tile of positions. */
void ridge_key_basis_offsets(float *offsets, const ridge_model *model, size_t tiles);

#endif
