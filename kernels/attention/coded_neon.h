/* What coded.h asks of NEON. Its multiply-add does not sum pairs, so each step of a pair has a sum of its own
 * until the end. Three rows then take 24 registers. */
#ifndef RIDGE_ATTENTION_CODED_NEON_H
#define RIDGE_ATTENTION_CODED_NEON_H

#include "kernels/attention/float_neon.h"

#define LANES 4
#define ROWS 3
#define WITH_ROWS(n, function, ...)                                                                          \
    ((n) == 3 ? function(__VA_ARGS__, 3) : (n) == 1 ? function(__VA_ARGS__, 1) : function(__VA_ARGS__, 2))
#define to_weights weigh

#include "kernels/attention/coded_vectors.h"

typedef struct {
    int32x4_t low, high;
} pair_sums;

RIDGE_INLINE pair_sums add_pairs(pair_sums sums, const int16_t pair[2], words codes)
{
    const int16x8_t x = vreinterpretq_s16_f32(vdupq_n_f32(ridge_load_float(pair))), w = (int16x8_t)codes;
    return (pair_sums){vmlal_s16(sums.low, vget_low_s16(x), vget_low_s16(w)),
                       vmlal_high_s16(sums.high, x, w)};
}

RIDGE_INLINE floats total_of(pair_sums sums)
{
    return (floats)vcvtq_f32_s32(vpaddq_s32(sums.low, sums.high));
}

RIDGE_INLINE ints larger_ints(ints a, ints b)
{
    return (ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

RIDGE_INLINE int32_t largest_int(ints x)
{
    return vmaxvq_s32((int32x4_t)x);
}

RIDGE_INLINE floats scales_at(const char *halves)
{
    return (floats)load_f16(halves);
}

RIDGE_INLINE void round_run(int16_t to[16], const float x[16], float factor)
{
    RIDGE_EACH (v, 4)
        vst1_s16(to + 4 * v, vqmovn_s32(vcvtnq_s32_f32(vmulq_n_f32(vld1q_f32(x + 4 * v), factor))));
}

#include "kernels/attention/coded.h"

#endif
