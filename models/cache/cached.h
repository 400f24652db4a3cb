/* Filling a model by way of the cache of converted weights. */
#ifndef RIDGE_CACHE_CACHED_H
#define RIDGE_CACHE_CACHED_H

#include "models/manifest.h"

/* As ridge_fill_weights(), but from options->cache_folder if the weights are there; and if not, they are put
 * there. No trouble with the cache is a failure. */
ridge_status ridge_fill_cached(ridge_ctx *ctx, const ridge_manifest *manifest,
                               const ridge_load_options *options, ridge_error *err);

#endif
