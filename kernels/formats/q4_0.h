/* GGUF's Q4_0: 4.5 bits a weight.
 *
 *   | d: f16 | 16 bytes: code[i] in the low nibble, code[i + 16] in the high |
 *
 *   weight[i] = d * (code[i] - 8)
 *
 * d takes the sign that gives code 0 to the weight of largest magnitude. */
#ifndef RIDGE_FORMATS_Q4_0_H
#define RIDGE_FORMATS_Q4_0_H

#include "kernels/formats/block.h"

typedef struct {
    uint8_t d[2];
    uint8_t codes[RIDGE_BLOCK / 2];
} ridge_q4_0_block;
_Static_assert(sizeof(ridge_q4_0_block) == 18, "as drawn");

#endif
