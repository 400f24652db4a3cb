/* GGUF's Q8_0: 8.5 bits a weight.
 *
 *   | d: f16 | q: 32 x int8 |        weight[i] = d * q[i] */
#ifndef RIDGE_FORMATS_Q8_0_H
#define RIDGE_FORMATS_Q8_0_H

#include "kernels/formats/block.h"

typedef struct {
    uint8_t d[2];
    int8_t q[RIDGE_BLOCK];
} ridge_q8_0_block;
_Static_assert(sizeof(ridge_q8_0_block) == 34, "as drawn");

#endif
