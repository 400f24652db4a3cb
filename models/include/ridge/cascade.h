/* A cascade spares easy inputs the full model: small classifiers read its early hidden states, and an input
 * leaves at the first that is sure enough. `ridge fit` makes them. */
#ifndef RIDGE_CASCADE_H
#define RIDGE_CASCADE_H

#include <ridge/session.h>

/* Exits and their thresholds. Read-only: any threads may share one. */
typedef struct ridge_cascade ridge_cascade;

/* Zero is the default of every field but version. At most one of the two may be set. */
typedef struct {
    unsigned version; /* RIDGE_API_VERSION */
    /* The share of answers that should be the full model's; by default, the one given when fitting. If the
     * held-out inputs cannot vouch for so high a share, it is refused. */
    double agreement;
    double confidence; /* every exit takes the inputs whose top score is above this, with no such promise */
} ridge_cascade_options;

/* RIDGE_INVALID if the source has no exits. The source must outlive the cascade. */
ridge_status ridge_cascade_create(ridge_cascade **out, const ridge_source *source,
                                  const ridge_cascade_options *options, ridge_error *err);
void ridge_cascade_free(ridge_cascade *cascade);

/* As ridge_forward(), for a session of a model from the cascade's source. Every sequence gets a row of
 * logits; its n_outputs and hidden are not used. layers, unless NULL, is told how many layers each ran.
 *
 * No answer depends on its batch, and a sequence that runs every layer gets the bits of ridge_forward(). */
ridge_status ridge_cascade_forward(ridge_session *session, float *logits, size_t *layers,
                                   const ridge_cascade *cascade, const ridge_sequence *sequences,
                                   size_t n_sequences, ridge_error *err);

#endif
