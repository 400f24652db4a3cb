/* A whole row's sum fits 32 bits (see formats/a8.h), so the accumulators hold integers until it ends, and a
 * block costs one integer multiply-add for every eight SDOTs. */
#include "kernels/gemm/blocks_dotprod.h"

RIDGE_INLINE slice packed_slice(const char *panel, size_t k, size_t b)
{
    (void)k;
    const ridge_int8_panel *w = (const ridge_int8_panel *)panel;
    return (slice){.scales = w->scale, .quads = w->quads + 8 * b};
}

RIDGE_INLINE int8x16x2_t packed_codes(slice w, size_t j, size_t v)
{
    return flipped_quarters(w.quads, j, v);
}

RIDGE_INLINE float32x4_t packed_scales(slice w, size_t v)
{
    return vld1q_f32((const float *)w.scales + 4 * v);
}

RIDGE_INLINE float32x4_t add_block(float32x4_t acc, int32x4_t sums, float32x4_t scales, float32x4_t factors,
                                   size_t row)
{
    (void)scales;
    return vreinterpretq_f32_s32(vmlaq_n_s32(vreinterpretq_s32_f32(acc), sums, subs_of(factors)[row]));
}

RIDGE_INLINE void take_turn(turn t, size_t rows)
{
    add_blocks(t, 8 * sizeof(ridge_quad), rows);
    const float *scales = (const float *)t.panel; /* packed or expanded */
    for (size_t row = 0; row < rows && t.end * RIDGE_BLOCK == t.k; row++) {
        float scale = ridge_a8_scale(t.x + row * t.x_stride, t.k);
        RIDGE_EACH (v, 4) {
            float32x4_t sums = vcvtq_f32_s32(vreinterpretq_s32_f32(vld1q_f32(sums_at(t, row, v))));
            vst1q_f32(sums_at(t, row, v), vmulq_f32(vmulq_n_f32(sums, scale), vld1q_f32(scales + 4 * v)));
        }
    }
}

const ridge_gemm_kernel ridge_gemm_int8_dotprod_4x16 = {
    .variant = {.name = "gemm_int8_dotprod_4x16",
                .summary = "SDOT, with one rescale a row",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int8,
                .needs = RIDGE_CPU_NEON | RIDGE_CPU_DOTPROD,
                .priority = 20,
                .untimed = true},
    .layout = &ridge_layout_int8,
    .activations = &ridge_format_a8_norm,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .few = few,
    .few_rows = FEW_ROWS,
    .streams = RIDGE_STREAMS,
    .many = many,
    .many_rows = TILE_ROWS,
    .expand = expand,
    .expanded_bytes = expanded_bytes,
};
