/* Reads a manifest's tensors into the memory that has been set aside for them. */
#ifndef RIDGE_MODELS_FILL_H
#define RIDGE_MODELS_FILL_H

#include "models/manifest.h"

/* Each thread converts one panel of rows at a time, so no tensor is ever held in f32. */
ridge_status ridge_fill_weights(ridge_ctx *ctx, const ridge_manifest *manifest,
                                const ridge_progress *progress, ridge_error *err);

#endif
