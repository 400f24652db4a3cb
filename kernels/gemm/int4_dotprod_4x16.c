/* A code times its sub-scale is a signed byte, so for many tokens a span is nothing but SDOTs, and one
 * rescale.
 */
#include "kernels/formats/a8_span.h"
#include "kernels/gemm/integer_dotprod.h"

RIDGE_INLINE slice packed_slice(const char *panel, size_t k, size_t b)
{
    ridge_int4_span span = ridge_int4_span_of(panel, k, b / SPAN_BLOCKS);
    return (slice){span.d, span.quads + 4 * (b % SPAN_BLOCKS), span.subs[b % SPAN_BLOCKS], false};
}

/* The sub-scale of each byte of a quarter: an output's first pair is in one half, and its second in the
 * other.
 */
RIDGE_INLINE int8x16_t spread_subs(const uint8_t *subs, size_t v)
{
    const uint8x16_t outputs = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
    const int8x16_t shifts = vreinterpretq_s8_u32(vdupq_n_u32(0x404));
    uint8x16_t bytes = vqtbl1q_u8(vreinterpretq_u8_f32(vdupq_n_f32(ridge_load_float(subs + 4 * v))), outputs);
    return vreinterpretq_s8_u8(vsraq_n_u8(vdupq_n_u8(1), vshlq_u8(bytes, shifts), 4));
}

RIDGE_INLINE int8x16x2_t packed_codes(slice w, size_t j, size_t v)
{
    const int8x16_t subs = spread_subs(w.subs, v);
    int8x16_t both = veorq_s8(load_quarter(w.quads, j, v), vdupq_n_s8((int8_t)0x88));
    return (int8x16x2_t){
        {vmulq_s8(vshrq_n_s8(vshlq_n_s8(both, 4), 4), subs), vmulq_s8(vshrq_n_s8(both, 4), subs)}};
}

RIDGE_INLINE float32x4_t packed_scales(slice w, size_t v)
{
    return load_f16((const uint16_t *)w.scales + 4 * v);
}

RIDGE_INLINE void add_span(turn t, size_t span, size_t rows)
{
    int32x4_t sums[4][TILE_ROWS] = {0};
    size_t b = span * SPAN_BLOCKS;
    const size_t end = ridge_min(t.end, b + SPAN_BLOCKS);
    slice w;
    do {
        int8x16_t x[TILE_ROWS][2];
        w = next_slice(t, b, RIDGE_INT4_PACKED_SPAN / SPAN_BLOCKS);
        load_activations(x, opaque(t.x + b * RIDGE_BLOCK), t.x_stride, rows);
        RIDGE_EACH (v, 4)
            dot_quarter(sums[v], x, w, v, rows);
    } while (++b < end);

    RIDGE_EACH (row, rows) {
        float scale = ridge_a8_span_of(t.x + row * t.x_stride, t.k, span)->scale;
        RIDGE_EACH (v, 4) {
            float32x4_t before = span ? vld1q_f32(sums_at(t, row, v)) : vdupq_n_f32(0);
            vst1q_f32(sums_at(t, row, v),
                      vfmaq_f32(before, vcvtq_f32_s32(sums[v][row]), vmulq_n_f32(scales_of(w, v), scale)));
        }
    }
}

RIDGE_INLINE void take_turn(turn t, size_t rows)
{
    for (size_t span = t.first / SPAN_BLOCKS; span * SPAN_BLOCKS < t.end; span++)
        add_span(t, span, rows);
}

const ridge_gemm_kernel ridge_gemm_int4_dotprod_4x16 = {
    .variant = {.name = "gemm_int4_dotprod_4x16",
                .summary = "SDOT, with a rescale for each span",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int4,
                .needs = RIDGE_CPU_NEON | RIDGE_CPU_DOTPROD,
                .priority = 20,
                .untimed = true},
    .layout = &ridge_layout_int4,
    .activations = &ridge_format_a8_span,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .few = few,
    .few_rows = FEW_ROWS,
    .streams = RIDGE_STREAMS,
    .many = many,
    .many_rows = TILE_ROWS,
    .expand = expand,
    .expanded_bytes = expanded_bytes,
};
