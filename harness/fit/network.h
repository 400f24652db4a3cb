/* Training an exit: a network with one hidden layer, by AdamW on the cross-entropy with soft targets. */
#ifndef RIDGE_FIT_NETWORK_H
#define RIDGE_FIT_NETWORK_H

#include "harness/fit/logistic.h"

/* Sets the exit's weights, which the caller frees even on failure, and logits[rows, classes] for the held-out
 * rows, which it does not learn from. They depend on the data and the seed alone. */
ridge_status network_fit(ridge_exit *out, float *logits, const training_set *data, uint64_t seed,
                         ridge_error *err);

#endif
