/* The search behind `ridge kernels tune`, apart from the clock, so that it can be tested without one. */
#ifndef RIDGE_LAB_TUNE_H
#define RIDGE_LAB_TUNE_H

#include "harness/lab/duel.h"

typedef struct {
    /* Times a candidate, as B, against the choice so far. */
    ridge_status (*duel)(duel_outcome *out, void *user, const ridge_tuning sides[2],
                         const kernel_shape *shape, ridge_error *err);
    void *user;
    const kernel_shapes *shapes; /* of the variants' kind, and which their format can take */
    size_t threads;

    ridge_tuning choice; /* starts as the default variant, with every size 0 */
    size_t tried;        /* candidates */
    double gain;         /* the best speed-up that an accepted change showed; 0 if there was none */
} tune_search;

/* Makes the variant the choice if it is really faster. */
ridge_status tune_variant(tune_search *search, const ridge_variant *variant, ridge_error *err);

/* Tries other sizes for the chosen GEMM variant, one after another. `defaults` is what it gets untuned. */
ridge_status tune_sizes(tune_search *search, const ridge_tuning *defaults, ridge_error *err);

#endif
