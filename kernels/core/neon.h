/* Small pieces for every NEON variant. */
#ifndef RIDGE_CORE_NEON_H
#define RIDGE_CORE_NEON_H

#include "kernels/core/common.h"
#include "kernels/formats/half.h"

#include <arm_neon.h>

/* Four 16-bit floats, at any alignment. */
RIDGE_INLINE float32x4_t load_f16(const void *at)
{
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(at)));
}

RIDGE_INLINE float32x4_t load_bf16(const void *at)
{
    return vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_u8(vld1_u8(at)), 16));
}

RIDGE_INLINE void store_f16(void *at, float32x4_t v)
{
    vst1_u8(at, vreinterpret_u8_f16(vcvt_f16_f32(v)));
}

/* The vector twin of ridge_to_bf16(). */
RIDGE_INLINE void store_bf16(void *at, float32x4_t v)
{
    uint32x4_t bits = vreinterpretq_u32_f32(v);
    uint32x4_t bias = vaddq_u32(vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1)), vdupq_n_u32(0x7fff));
    bits = vbslq_u32(vceqq_f32(v, v), vaddq_u32(bits, bias), vorrq_u32(bits, vdupq_n_u32(0x400000)));
    vst1_u8(at, vreinterpret_u8_u16(vshrn_n_u32(bits, 16)));
}

/* The first count floats, from 1 up to 4, with zeros after them. Nothing past them is touched. */
RIDGE_INLINE float32x4_t load_some(const float *at, size_t count)
{
    if (count >= 4)
        return vld1q_f32(at);
    return (float32x4_t){at[0], count > 1 ? at[1] : 0, count > 2 ? at[2] : 0, 0};
}

RIDGE_INLINE void store_some(float *at, float32x4_t v, size_t count)
{
    if (count >= 4) {
        vst1q_f32(at, v);
        return;
    }
    at[0] = v[0];
    if (count > 1)
        at[1] = v[1];
    if (count > 2)
        at[2] = v[2];
}

/* A NaN stays one. */
RIDGE_INLINE float32x4_t clamp(float32x4_t x, float low, float high)
{
    return vminq_f32(vmaxq_f32(x, vdupq_n_f32(low)), vdupq_n_f32(high));
}

/* Horner's rule, from the highest power down. */
RIDGE_INLINE float32x4_t polynomial(float32x4_t x, const float *coefficients, size_t count)
{
    float32x4_t p = vdupq_n_f32(coefficients[0]);
    RIDGE_EACH (i, count - 1)
        p = vfmaq_f32(vdupq_n_f32(coefficients[i + 1]), p, x);
    return p;
}

/* 2^x for x up to 127, to a relative 2e-7. It is exactly 0 from -127 down, exactly 1 at 0, and keeps a NaN.
 * The polynomial is a minimax fit on [-1/2, 1/2]. */
RIDGE_INLINE float32x4_t exp2_lanes(float32x4_t x)
{
    static const float fit[] = {0.00132647387F, 0.00967151667F, 0.0555073375F, 0.24022242F, 0.693146978F, 1};
    const float32x4_t shifter = vdupq_n_f32(0x1.8p23F + 127); /* leaves the biased exponent in the low bits */
    x = vmaxq_f32(x, vdupq_n_f32(-127));
    float32x4_t shifted = vaddq_f32(x, shifter), fraction = vsubq_f32(x, vsubq_f32(shifted, shifter));
    return vmulq_f32(polynomial(fraction, fit, RIDGE_COUNT(fit)),
                     vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(shifted), 23)));
}

/* Hides where a pointer came from, so that compilers keep one register for it, and not one for each offset.
 */
RIDGE_INLINE const void *opaque(const void *pointer)
{
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

#endif
