/* bfloat16 activations, as the instructions that multiply pairs of them read them.
 *
 *   row  | width x bf16 | zeros, up to a multiple of 32 values |
 *
 * So a kernel has no tail along k, even one whose tiles are 64 bytes deep. */
#ifndef RIDGE_FORMATS_A16_H
#define RIDGE_FORMATS_A16_H

#include "kernels/core/common.h"

#define RIDGE_A16_STEP 32

static inline size_t ridge_a16_padded(size_t width)
{
    return ridge_round_up(width, RIDGE_A16_STEP);
}

#endif
