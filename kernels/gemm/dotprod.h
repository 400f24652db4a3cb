/* SDOT by one element of a vector. */
#ifndef RIDGE_GEMM_DOTPROD_H
#define RIDGE_GEMM_DOTPROD_H

#include "kernels/core/neon.h"

/* The element has to be a literal. */
RIDGE_INLINE int32x4_t dot_element(int32x4_t sum, int8x16_t w, int8x16_t x, size_t element)
{
    return element == 0   ? vdotq_laneq_s32(sum, w, x, 0)
           : element == 1 ? vdotq_laneq_s32(sum, w, x, 1)
           : element == 2 ? vdotq_laneq_s32(sum, w, x, 2)
                          : vdotq_laneq_s32(sum, w, x, 3);
}

#endif
