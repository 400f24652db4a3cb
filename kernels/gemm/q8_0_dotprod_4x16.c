/* SDOT widens every product to 32 bits, so any bytes are exact. */
#include "kernels/gemm/blocks_dotprod.h"

RIDGE_INLINE slice packed_slice(const char *panel, size_t k, size_t b)
{
    (void)k;
    const ridge_q8_0_slice *w = (const ridge_q8_0_slice *)panel + b;
    return (slice){.scales = w->d, .quads = w->quads};
}

RIDGE_INLINE int8x16x2_t packed_codes(slice w, size_t j, size_t v)
{
    return flipped_quarters(w.quads, j, v);
}

RIDGE_INLINE float32x4_t packed_scales(slice w, size_t v)
{
    return load_f16((const uint16_t *)w.scales + 4 * v);
}

RIDGE_INLINE float32x4_t add_block(float32x4_t acc, int32x4_t sums, float32x4_t scales, float32x4_t factors,
                                   size_t row)
{
    return vfmaq_f32(acc, vcvtq_f32_s32(sums), vmulq_n_f32(scales, factors[row]));
}

RIDGE_INLINE void take_turn(turn t, size_t rows)
{
    add_blocks(t, sizeof(ridge_q8_0_slice), rows);
}

const ridge_gemm_kernel ridge_gemm_q8_0_dotprod_4x16 = {
    .variant = {.name = "gemm_q8_0_dotprod_4x16",
                .summary = "SDOT, with a rescale for each block",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q8_0,
                .needs = RIDGE_CPU_NEON | RIDGE_CPU_DOTPROD,
                .priority = 20,
                .untimed = true},
    .layout = &ridge_layout_q8_0,
    .activations = &ridge_format_a8_pairs,
    .arith = RIDGE_ARITH_INT8,
    .few = few,
    .few_rows = FEW_ROWS,
    .streams = RIDGE_STREAMS,
    .many = many,
    .many_rows = TILE_ROWS,
    .expand = expand,
    .expanded_bytes = expanded_bytes,
};
