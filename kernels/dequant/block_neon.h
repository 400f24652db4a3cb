/* A block of 32 floats in eight NEON registers: the vector twins of formats/block.h. In each, lanes 0 and 1
 * belong to one half of the block, and lanes 2 and 3 to the other. */
#ifndef RIDGE_DEQUANT_BLOCK_NEON_H
#define RIDGE_DEQUANT_BLOCK_NEON_H

#include "kernels/core/neon.h"
#include "kernels/dequant/kernel.h"
#include "kernels/formats/block.h"

RIDGE_INLINE void load_block(float32x4_t x[8], const float *src)
{
    RIDGE_EACH (i, 8)
        x[i] = vld1q_f32(src + 4 * i);
}

/* Each lane's largest magnitude, or a NaN if it has one. */
RIDGE_INLINE float32x4_t largest_by_lane(const float32x4_t x[8])
{
    float32x4_t pairs[4];
    RIDGE_EACH (i, 4)
        pairs[i] = vmaxq_f32(vabsq_f32(x[i]), vabsq_f32(x[i + 4]));
    return vmaxq_f32(vmaxq_f32(pairs[0], pairs[1]), vmaxq_f32(pairs[2], pairs[3]));
}

RIDGE_INLINE float largest_of(const float *src, size_t width)
{
    float32x4_t x[8], largest = vdupq_n_f32(0);
    for (size_t i = 0; i < width; i += RIDGE_BLOCK) {
        load_block(x, src + i);
        largest = vmaxq_f32(largest, largest_by_lane(x));
    }
    return vmaxvq_f32(largest);
}

/* Each lane gets the sum of squares of its half, added in the order of ridge_half_squares(). */
RIDGE_INLINE float32x4_t half_squares(const float32x4_t x[8])
{
    float32x4_t sides[2];
    RIDGE_EACH (i, 2)
        sides[i] = (x[i] * x[i] + x[i + 2] * x[i + 2]) + (x[i + 4] * x[i + 4] + x[i + 6] * x[i + 6]);
    float32x4_t sum = vaddq_f32(sides[0], sides[1]);
    return vaddq_f32(sum, vrev64q_f32(sum));
}

/* The low bytes of 16 integers. */
RIDGE_INLINE int8x16_t narrow(const int32x4_t q[4])
{
    int16x8_t low = vuzp1q_s16(vreinterpretq_s16_s32(q[0]), vreinterpretq_s16_s32(q[1]));
    int16x8_t high = vuzp1q_s16(vreinterpretq_s16_s32(q[2]), vreinterpretq_s16_s32(q[3]));
    return vuzp1q_s8(vreinterpretq_s8_s16(low), vreinterpretq_s8_s16(high));
}

RIDGE_INLINE int8x16x2_t store_bytes(int8_t dst[RIDGE_BLOCK], const int32x4_t q[8])
{
    int8x16x2_t bytes = {{narrow(q), narrow(q + 4)}};
    vst1q_s8(dst, bytes.val[0]);
    vst1q_s8(dst + 16, bytes.val[1]);
    return bytes;
}

/* Stores the integers nearest to src * factor, and returns the sum of each half's. A NaN becomes 0. */
RIDGE_INLINE int32x2_t store_nearest(int8_t dst[RIDGE_BLOCK], const float *src, float factor)
{
    int32x4_t q[8];
    RIDGE_EACH (i, 8)
        q[i] = vcvtnq_s32_f32(vmulq_n_f32(vld1q_f32(src + 4 * i), factor));
    int8x16x2_t bytes = store_bytes(dst, q);
    int16x8_t pairs = vpadalq_s8(vpaddlq_s8(bytes.val[0]), bytes.val[1]);
    int32x4_t sums = vaddl_s16(vget_low_s16(pairs), vget_high_s16(pairs));
    return vadd_s32(vget_low_s32(sums), vget_high_s32(sums));
}

RIDGE_INLINE void store_nibbles(uint8_t dst[16], const int32x4_t codes[8])
{
    vst1q_u8(dst, vreinterpretq_u8_s8(vsliq_n_s8(narrow(codes), narrow(codes + 4), 4)));
}

/* The first or last 16 codes of a block, less 8. */
RIDGE_INLINE int8x16_t load_levels(const uint8_t src[16], bool last)
{
    uint8x16_t codes = last ? vshrq_n_u8(vld1q_u8(src), 4) : vandq_u8(vld1q_u8(src), vdupq_n_u8(15));
    return vsubq_s8(vreinterpretq_s8_u8(codes), vdupq_n_s8(8));
}

RIDGE_INLINE void store_scaled(float dst[16], int8x16_t q, float scale)
{
    const int16x8_t wide[2] = {vmovl_s8(vget_low_s8(q)), vmovl_high_s8(q)};
    RIDGE_EACH (i, 4) {
        int32x4_t four = i % 2 ? vmovl_high_s16(wide[i / 2]) : vmovl_s16(vget_low_s16(wide[i / 2]));
        vst1q_f32(dst + 4 * i, vmulq_n_f32(vcvtq_f32_s32(four), scale));
    }
}

RIDGE_INLINE float load_scale(const void *f16)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vdup_n_u16(ridge_load_u16(f16))))[0];
}

#endif
