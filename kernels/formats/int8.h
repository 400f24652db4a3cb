/* Our int8: 8 bits a weight, and one scale a row.
 *
 *   | scale: f32 | q: width x int8 |        weight[i] = scale * q[i]
 *
 * Codes lie within +-127, and those of each half block (see block.h) have a Euclidean norm of at most 200.
 * A bell-shaped row comes to about that norm by itself, so the bound costs little. What it buys: against
 * a8_norm activations, whose halves have a norm of at most 163, a half's dot product is at most 32,600 by the
 * Cauchy-Schwarz inequality. It fits 16 bits, so on CPUs without VNNI 8-bit weights multiply as fast as 4-bit
 * ones, and exactly. */
#ifndef RIDGE_FORMATS_INT8_H
#define RIDGE_FORMATS_INT8_H

#include "kernels/formats/block.h"

#define RIDGE_INT8_NORM 200

/* Rounding 16 values adds at most sqrt(16 / 4) to their norm. */
#define RIDGE_ROUNDING_NORM 2

/* Integer formats that take a norm: above the first, squares overflow; the second is their least step, so
 * that a value whose square underflows gets code 0. */
#define RIDGE_NORM_LARGEST 0x1p60F
#define RIDGE_LEAST_STEP 0x1p-60F

/* A row's scale, from its largest magnitude and the norm of its longest half block. */
static inline float ridge_int8_scale(float largest, float norm)
{
    float step = ridge_larger(largest / 127, norm / (RIDGE_INT8_NORM - RIDGE_ROUNDING_NORM));
    return ridge_larger(step, RIDGE_LEAST_STEP);
}

#endif
