#include "kernels/dequant/block_neon.h"
#include "kernels/formats/q4_0.h"

/* The first value of the largest magnitude. Only a tie between signs needs a search. */
static float extreme_of(const float src[RIDGE_BLOCK])
{
    float32x4_t highs = vld1q_f32(src), lows = highs;
    RIDGE_EACH (i, 7) {
        highs = vmaxq_f32(highs, vld1q_f32(src + 4 * (i + 1)));
        lows = vminq_f32(lows, vld1q_f32(src + 4 * (i + 1)));
    }
    const float high = vmaxvq_f32(highs), low = vminvq_f32(lows);
    if (high != -low)
        return high > -low ? high : low;
    while (fabsf(*src) != high)
        src++;
    return *src;
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_q4_0_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        const float d = extreme_of(src) / -8, inverse = ridge_inverse(d);
        int32x4_t codes[8];
        RIDGE_EACH (i, 8) {
            float32x4_t shifted = vaddq_f32(vmulq_n_f32(vld1q_f32(src + 4 * i), inverse), vdupq_n_f32(8.5F));
            codes[i] = vminq_s32(vcvtq_s32_f32(shifted), vdupq_n_s32(15));
        }
        ridge_store_u16(block->d, ridge_to_f16(d));
        store_nibbles(block->codes, codes);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const ridge_q4_0_block *block = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++) {
        const float d = load_scale(block->d);
        RIDGE_EACH (i, 2)
            store_scaled(dst + 16 * i, load_levels(block->codes, i), d);
    }
}

const ridge_dequant_kernel ridge_dequant_q4_0_neon = {
    .variant = {.name = "dequant_q4_0_neon",
                .summary = "a block at a time",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_q4_0,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
    .dequantize = dequantize,
};
