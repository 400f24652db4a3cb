/* The first half of loading, which writing a file shares: what a model needs, with nothing read. */
#ifndef RIDGE_MODELS_PLAN_H
#define RIDGE_MODELS_PLAN_H

#include "models/manifest.h"

/* Declares a source's tensors and gives each its format. The manifest owns a model without weights. It must
 * be released whether or not this succeeds, and what it was made from must outlive it. */
ridge_status ridge_manifest_plan(ridge_manifest *out, const ridge_ctx *ctx, const ridge_source *source,
                                 const ridge_recipe *recipe, ridge_error *err);
void ridge_manifest_release(ridge_manifest *manifest);

#endif
