/* Codes go to the top of their bytes, where they are signed and 16 times too large; converting a sum to a
 * float divides by 16 for nothing. A block's sum is under 2^24, so it converts exactly. */
#include "kernels/gemm/blocks_dotprod.h"

RIDGE_INLINE slice packed_slice(const char *panel, size_t k, size_t b)
{
    (void)k;
    const ridge_q4_0_slice *w = (const ridge_q4_0_slice *)panel + b;
    return (slice){.scales = w->d, .quads = w->quads};
}

RIDGE_INLINE int8x16x2_t packed_codes(slice w, size_t j, size_t v)
{
    int8x16_t both = veorq_s8(load_quarter(w.quads, j, v), vdupq_n_s8((int8_t)0x88));
    return (int8x16x2_t){{vshlq_n_s8(both, 4), vandq_s8(both, vdupq_n_s8((int8_t)0xf0))}};
}

RIDGE_INLINE float32x4_t packed_scales(slice w, size_t v)
{
    return load_f16((const uint16_t *)w.scales + 4 * v);
}

RIDGE_INLINE float32x4_t add_block(float32x4_t acc, int32x4_t sums, float32x4_t scales, float32x4_t factors,
                                   size_t row)
{
    return vfmaq_f32(acc, vmulq_n_f32(vcvtq_n_f32_s32(sums, 4), vcvtq_f32_s32(subs_of(factors))[row]),
                     scales);
}

RIDGE_INLINE void take_turn(turn t, size_t rows)
{
    add_blocks(t, sizeof(ridge_q4_0_slice), rows);
    for (size_t row = 0; row < rows && t.end * RIDGE_BLOCK == t.k; row++) {
        float scale = ridge_a8_scale(t.x + row * t.x_stride, t.k);
        RIDGE_EACH (v, 4)
            vst1q_f32(sums_at(t, row, v), vmulq_n_f32(vld1q_f32(sums_at(t, row, v)), scale));
    }
}

const ridge_gemm_kernel ridge_gemm_q4_0_dotprod_4x16 = {
    .variant = {.name = "gemm_q4_0_dotprod_4x16",
                .summary = "SDOT, with a rescale for each block",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q4_0,
                .needs = RIDGE_CPU_NEON | RIDGE_CPU_DOTPROD,
                .priority = 20,
                .untimed = true},
    .layout = &ridge_layout_q4_0,
    .activations = &ridge_format_a8,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .few = few,
    .few_rows = FEW_ROWS,
    .streams = RIDGE_STREAMS,
    .many = many,
    .many_rows = TILE_ROWS,
    .expand = expand,
    .expanded_bytes = expanded_bytes,
};
