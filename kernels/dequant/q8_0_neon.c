#include "kernels/dequant/block_neon.h"
#include "kernels/formats/q8_0.h"

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_q8_0_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        const float d = largest_of(src, RIDGE_BLOCK) / 127, inverse = ridge_inverse(d);
        int32x4_t q[8];
        RIDGE_EACH (i, 8)
            q[i] = vcvtaq_s32_f32(vmulq_n_f32(vld1q_f32(src + 4 * i), inverse)); /* ties away from zero */
        ridge_store_u16(block->d, ridge_to_f16(d));
        store_bytes(block->q, q);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const ridge_q8_0_block *block = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++) {
        const float d = load_scale(block->d);
        RIDGE_EACH (i, 2)
            store_scaled(dst + 16 * i, vld1q_s8(block->q + 16 * i), d);
    }
}

const ridge_dequant_kernel ridge_dequant_q8_0_neon = {
    .variant = {.name = "dequant_q8_0_neon",
                .summary = "a block at a time",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_q8_0,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
    .dequantize = dequantize,
};
