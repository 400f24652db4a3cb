/* What the integer formats share: blocks of 32 values, and the two halves of a block.
 *
 * A half is not 16 values in a row, but every other pair:
 *
 *   index  0 1 2 3 4 5 6 7 8 9 ... 31
 *   half   0 0 1 1 0 0 1 1 0 0 ...  1
 *
 * A SIMD lane multiplies four bytes at a time and sums them in pairs, so a half is what one 16-bit sum sees.
 */
#ifndef RIDGE_FORMATS_BLOCK_H
#define RIDGE_FORMATS_BLOCK_H

#include "kernels/formats/formats.h"
#include "kernels/formats/half.h"

#include <float.h>

static inline size_t ridge_half_of(size_t index)
{
    return (index >> 1) & 1;
}

/* The larger magnitude, with NaN above all others. */
static inline float ridge_larger(float a, float b)
{
    uint32_t x = ridge_float_bits(fabsf(a)), y = ridge_float_bits(fabsf(b));
    return ridge_bits_float(x > y ? x : y);
}

static inline float ridge_largest(const float *x, size_t count)
{
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = ridge_larger(largest, x[i]);
    return largest;
}

/* The sum of squares of each half. The order of additions is part of the formats' definition. */
static inline void ridge_half_squares(float sums[2], const float x[RIDGE_BLOCK])
{
    float lane[8];
    for (size_t i = 0; i < 8; i++)
        lane[i] = (x[i] * x[i] + x[i + 8] * x[i + 8]) + (x[i + 16] * x[i + 16] + x[i + 24] * x[i + 24]);
    for (size_t half = 0; half < 2; half++)
        sums[half] = (lane[2 * half] + lane[2 * half + 4]) + (lane[2 * half + 1] + lane[2 * half + 5]);
}

/* The Euclidean norm of the longer half. */
static inline float ridge_half_norm(const float x[RIDGE_BLOCK])
{
    float sums[2];
    ridge_half_squares(sums, x);
    return sqrtf(ridge_larger(sums[0], sums[1]));
}

/* 1 / scale, or 0 where that would overflow. */
static inline float ridge_inverse(float scale)
{
    return fabsf(scale) >= FLT_MIN ? 1.0F / scale : 0.0F;
}

/* To the nearest integer, ties to even, for magnitudes below 2^22. */
static inline int ridge_nearest(float x)
{
    const float shifter = 0x1.8p23F;
    return (int)(ridge_float_bits(x + shifter) & 0x7fffff) - 0x400000;
}

/* Code i of a block's 16 bytes of 4-bit codes: the low nibbles hold 0 to 15, the high ones 16 to 31. */
static inline int ridge_nibble(const uint8_t codes[16], size_t i)
{
    return i < 16 ? codes[i] & 15 : codes[i - 16] >> 4;
}

#endif
