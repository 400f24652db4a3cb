/* One pass of the texts through a frozen model, of which only pooled states are kept. */
#ifndef RIDGE_FIT_FEATURES_H
#define RIDGE_FIT_FEATURES_H

#include "harness/fit/texts.h"
#include "models/encode/cascade.h"

typedef struct {
    size_t text;
    ridge_chunk chunk;
} feature_row;

/* There is a row for each chunk of each text, in order. */
typedef struct {
    feature_row *rows;
    size_t count, longest;
    float
        *outputs; /* [count, output_width]: a classifier's logits, or the mean of an encoder's last states */
    float *exits[RIDGE_MAX_EXITS]; /* each [count, RIDGE_EXIT_POOLS * width] */
} feature_set;

/* Sets the rows alone. Release the set even on failure. */
ridge_status features_plan(feature_set *out, const text_set *texts, const ridge_cutter *cutter,
                           ridge_error *err);
void features_release(feature_set *features);

/* Fills in the rest, for exits at the layers that fitted names. */
ridge_status features_extract(feature_set *features, ridge_ctx *ctx, const ridge_model *model,
                              const text_set *texts, const ridge_cutter *cutter, const ridge_fitted *fitted,
                              const ridge_progress *progress, ridge_error *err);

#endif
