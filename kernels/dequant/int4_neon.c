/* Each lane carries the sub-scale of its own half of the block. */
#include "kernels/dequant/block_neon.h"
#include "kernels/formats/int4.h"

/* Each lane's least step that clips none of its weights. */
RIDGE_INLINE float32x4_t steps_by_lane(const float *src, size_t width)
{
    float32x4_t high = vdupq_n_f32(0), low = high;
    for (size_t i = 0; i < width; i += 4) {
        high = vmaxq_f32(high, vld1q_f32(src + i));
        low = vminq_f32(low, vld1q_f32(src + i));
    }
    return vmaxq_f32(vmulq_n_f32(high, RIDGE_INT4_UP), vmulq_n_f32(low, RIDGE_INT4_DOWN));
}

RIDGE_INLINE float32x4_t level_of(float32x4_t x, float32x4_t step)
{
    return vrndnq_f32(clamp(vmulq_f32(x, vdivq_f32(vdupq_n_f32(1), step)), -8, 7));
}

static void quantize_block(ridge_int4_block *block, const float *src, float d)
{
    float32x4_t x[8], best_sub = vdupq_n_f32(1), best_error = vdupq_n_f32(INFINITY);
    load_block(x, src);
    float32x4_t steps = steps_by_lane(src, RIDGE_BLOCK);
    float32x4_t unclipped = vrndpq_f32(vdivq_f32(vmaxq_f32(steps, vrev64q_f32(steps)), vdupq_n_f32(d)));
    for (int attempt = 0; attempt < RIDGE_INT4_TRIES; attempt++) {
        float32x4_t sub = clamp(vsubq_f32(unclipped, vdupq_n_f32((float)attempt)), 1, RIDGE_INT4_MAX_SUB);
        float32x4_t step = vmulq_n_f32(sub, d), misses[8];
        RIDGE_EACH (i, 8)
            misses[i] = vsubq_f32(x[i], vmulq_f32(step, level_of(x[i], step)));
        float32x4_t error = half_squares(misses);
        best_sub = vbslq_f32(vcltq_f32(error, best_error), sub, best_sub);
        best_error = vminq_f32(error, best_error);
    }

    int32x4_t codes[8], subs = vcvtq_s32_f32(best_sub);
    RIDGE_EACH (i, 8)
        codes[i] = vaddq_s32(vcvtq_s32_f32(level_of(x[i], vmulq_n_f32(best_sub, d))), vdupq_n_s32(8));
    block->subs = (uint8_t)((subs[0] - 1) | (subs[2] - 1) << 4);
    store_nibbles(block->codes, codes);
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (size_t first = 0; first < width; first += RIDGE_INT4_SPAN) {
        const size_t count = ridge_min(width - first, RIDGE_INT4_SPAN);
        char *span = (char *)dst + ridge_format_int4.row_bytes(first);
        const float d = ridge_int4_store_scale(span, vmaxvq_f32(steps_by_lane(src + first, count)));
        for (size_t b = 0; b < count / RIDGE_BLOCK; b++)
            quantize_block((ridge_int4_block *)(span + 2) + b, src + first + b * RIDGE_BLOCK, d);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t first = 0; first < width; first += RIDGE_INT4_SPAN) {
        const char *span = (const char *)src + ridge_format_int4.row_bytes(first);
        const ridge_int4_block *block = (const ridge_int4_block *)(span + 2);
        const float d = load_scale(span);
        for (size_t i = first; i < ridge_min(width, first + RIDGE_INT4_SPAN); i += RIDGE_BLOCK, block++) {
            int8x16_t subs = vreinterpretq_s8_s32(
                vdupq_n_s32(ridge_int4_sub(block, 0) * 0x0101 + ridge_int4_sub(block, 1) * 0x01010000));
            RIDGE_EACH (j, 2)
                store_scaled(dst + i + 16 * j, vmulq_s8(load_levels(block->codes, j), subs), d);
        }
    }
}

const ridge_dequant_kernel ridge_dequant_int4_neon = {
    .variant = {.name = "dequant_int4_neon",
                .summary = "searches both halves of a block at once",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_int4,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
    .dequantize = dequantize,
};
