#include "kernels/dequant/block_neon.h"
#include "kernels/formats/a8_sums.h"

RIDGE_INLINE void write_codes(int8_t *dst, int16_t sums[2][2], const float *src, float inverse)
{
    int32x4_t q[8];
    RIDGE_EACH (i, 8)
        q[i] = vcvtnq_s32_f32(vmulq_n_f32(vld1q_f32(src + 4 * i), inverse));
    store_bytes(dst, q);
    vst1_s16((int16_t *)sums, vmovn_s32(vpaddq_s32(q[0] + q[1] + q[2] + q[3], q[4] + q[5] + q[6] + q[7])));
}

#define STEPS ((ridge_a8_sums_steps){largest_of, write_codes})

static void quantize256(void *dst, const float *src, size_t width)
{
    ridge_a8_sums256_quantize(dst, src, width, STEPS);
}

static void quantize32(void *dst, const float *src, size_t width)
{
    ridge_a8_sums32_quantize(dst, src, width, STEPS);
}

const ridge_dequant_kernel ridge_dequant_a8_sums256_neon = {
    .variant = {.name = "dequant_a8_sums256_neon",
                .summary = "activations for grouped weights in spans of 256",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_sums256,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize256,
};

const ridge_dequant_kernel ridge_dequant_a8_sums32_neon = {
    .variant = {.name = "dequant_a8_sums32_neon",
                .summary = "activations for grouped weights in spans of 32",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_sums32,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize32,
};
