/* Vectors of the widest kind that the including file is built for, under one set of names. */
#ifndef RIDGE_GEMM_VECTOR_X86_H
#define RIDGE_GEMM_VECTOR_X86_H

#include "kernels/core/avx2.h"

#if defined(__AVX512VNNI__)
#define LANES 16
#define INTRINSIC(name) _mm512_##name
#define LOAD_HALVES load_256
#define LOAD_BYTES load_128
#define REPEAT_128 _mm512_broadcast_i32x4
typedef __m512i integers;
typedef __m512 floats;
#else
#define LANES 8
#define INTRINSIC(name) _mm256_##name
#define LOAD_HALVES load_128
#define LOAD_BYTES _mm_loadu_si64
#define REPEAT_128 _mm256_broadcastsi128_si256
typedef __m256i integers;
typedef __m256 floats;
#endif

RIDGE_INLINE integers load_integers(const void *at)
{
    return (integers)INTRINSIC(loadu_ps)(at);
}

RIDGE_INLINE void store_integers(void *at, integers v)
{
    INTRINSIC(storeu_ps)(at, (floats)v);
}

RIDGE_INLINE floats broadcast(const void *at)
{
    return INTRINSIC(set1_ps)(ridge_load_float(at));
}

RIDGE_INLINE floats load_halves(const uint16_t *at)
{
    return INTRINSIC(cvtph_ps)(LOAD_HALVES(at));
}

#endif
