/* The second moments of one matrix's input, in the blocks of its feedback. */
#ifndef RIDGE_CALIBRATE_MOMENTS_H
#define RIDGE_CALIBRATE_MOMENTS_H

#include <ridge/gemm.h>

#include "kernels/formats/feedback.h"

typedef struct {
    ridge_feedback *feedback;
    float *sums; /* for each block, [block, block], of which the lower triangle counts */
    size_t tokens;
} ridge_moments;

ridge_status ridge_moments_open(ridge_moments *out, ridge_feedback *feedback, ridge_error *err);
void ridge_moments_close(ridge_moments *moments);

/* x has a row for each token. */
ridge_status ridge_moments_add(ridge_moments *moments, ridge_ctx *ctx, ridge_mat x, ridge_error *err);

/* Fills in the feedback. A matrix that is also looked up must keep each weight near as well as each product.
 */
ridge_status ridge_moments_finish(ridge_moments *moments, ridge_ctx *ctx, const char *name, bool looked_up,
                                  ridge_error *err);

#endif
