/* As many floats as the file's instruction set takes at once: four, or eight with AVX2. Each operation is
 * IEEE's in each lane, so results are the same everywhere. */
#ifndef RIDGE_FORMATS_LANES_H
#define RIDGE_FORMATS_LANES_H

#include "kernels/core/common.h"

#include <float.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#define RIDGE_LANES ((size_t)8)
#define RIDGE_LANES_X86(operation) _mm256_##operation##_ps
#elif defined(__SSE2__)
#include <xmmintrin.h>
#define RIDGE_LANES ((size_t)4)
#define RIDGE_LANES_X86(operation) _mm_##operation##_ps
#else
#define RIDGE_LANES ((size_t)4)
#endif

typedef float ridge_lanes __attribute__((vector_size(RIDGE_LANES * sizeof(float))));
typedef int32_t ridge_mask __attribute__((vector_size(RIDGE_LANES * sizeof(int32_t))));

RIDGE_INLINE ridge_lanes lanes_of(float value)
{
    return value - (ridge_lanes){0};
}

RIDGE_INLINE ridge_lanes lanes_load(const float *at)
{
    ridge_lanes x;
    memcpy(&x, at, sizeof x);
    return x;
}

RIDGE_INLINE ridge_lanes lanes_pick(ridge_mask mask, ridge_lanes yes, ridge_lanes no)
{
    return (ridge_lanes)((mask & (ridge_mask)yes) | (~mask & (ridge_mask)no));
}

/* These two give b if either is a NaN. */
RIDGE_INLINE ridge_lanes lanes_min(ridge_lanes a, ridge_lanes b)
{
#if defined(RIDGE_LANES_X86)
    return RIDGE_LANES_X86(min)(a, b);
#else
    return lanes_pick(a < b, a, b);
#endif
}

RIDGE_INLINE ridge_lanes lanes_max(ridge_lanes a, ridge_lanes b)
{
#if defined(RIDGE_LANES_X86)
    return RIDGE_LANES_X86(max)(a, b);
#else
    return lanes_pick(a > b, a, b);
#endif
}

RIDGE_INLINE ridge_lanes lanes_abs(ridge_lanes x)
{
    return (ridge_lanes)((ridge_mask)x & INT32_MAX);
}

/* The nearest whole number from low to high, ties to even. */
RIDGE_INLINE ridge_lanes lanes_round(ridge_lanes x, ridge_lanes low, ridge_lanes high)
{
    const float shifter = 0x1.8p23F;
    return (lanes_min(lanes_max(x, low), high) + shifter) - shifter;
}

/* a / b, or 0 where b is too near 0. */
RIDGE_INLINE ridge_lanes lanes_ratio(ridge_lanes a, ridge_lanes b)
{
    return lanes_pick(lanes_abs(b) >= FLT_MIN, a / b, lanes_of(0));
}

#endif
