/* Quantizing weights so that their products are near, given how their inputs vary together.
 *
 * A row's error e costs e' H e, where H holds the second moments of the input. With H = L D L', that is a sum
 * of squares, sum over k of D[k] * (e[k] + sum over j > k of L[j][k] * e[j])^2. So columns are rounded from
 * the last to the first, each after taking on the errors of those before it, and D weighs them in the search
 * for scales. This is the method known as GPTQ or LDLQ. Columns with the largest inputs are rounded first.
 *
 * H is taken to be zero outside square blocks on its diagonal, which bounds both memory and time. */
#ifndef RIDGE_FORMATS_FEEDBACK_H
#define RIDGE_FORMATS_FEEDBACK_H

#include "kernels/formats/grid.h"

#define RIDGE_FEEDBACK_ROWS 16
#define RIDGE_FEEDBACK_MAX_BLOCK 1024

typedef struct {
    size_t cols, block; /* the last block may be narrower */
    uint32_t *order;    /* [cols] the columns of each block, as they are rounded */
    float *importance;  /* [cols] D, by column */
    float *shares;      /* for each block and each turn t, the share that it takes of t earlier errors */
} ridge_feedback;

static inline size_t ridge_feedback_blocks(const ridge_feedback *feedback)
{
    return ridge_div_up(feedback->cols, feedback->block);
}

static inline size_t ridge_feedback_width(const ridge_feedback *feedback, size_t block)
{
    return ridge_min(feedback->block, feedback->cols - block * feedback->block);
}

/* The floats in a triangle of that side, without its diagonal. */
static inline size_t ridge_triangle(size_t side)
{
    return side * (side - 1) / 2;
}

/* Sets one block of feedback from H, plus damping on its diagonal.
 *
 *   moments  [block, block], of which the lower triangle is read
 *   work     [block, block]
 *   damping  above 0
 *   doubt    the share by which to shrink what lies off the diagonal, as the noise of a sample */
void ridge_feedback_factor(const ridge_feedback *feedback, size_t block, const float *moments, float *work,
                           float damping, float doubt);

size_t ridge_feedback_work_bytes(const ridge_feedback *feedback);

/* Quantizes up to RIDGE_FEEDBACK_ROWS rows. Both dst and src have a row every stride bytes. work is aligned
 * to
 * 16. A row's bytes depend on that row alone. */
void ridge_feedback_quantize(void *dst, const ridge_grid *grid, const ridge_feedback *feedback,
                             const float *src, size_t stride, size_t rows, void *work);

#endif
