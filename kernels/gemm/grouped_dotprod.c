/* The grouped formats with SDOT. Both its operands are signed, so codes are centred, and need no starts. The
 * tile is 4 tokens by half a panel, which keeps a run's sums and a span's in registers. */
#include "kernels/formats/grid.h"
#include "kernels/gemm/dotprod.h"

#define LANES 4
#define GROUPED_ROWS 4
#define load_halves load_f16

typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef float floats __attribute__((vector_size(4 * LANES)));

RIDGE_INLINE words load_words(const void *at)
{
    return (words)vld1q_u8(at);
}

RIDGE_INLINE words load_shorts(const void *at)
{
    return (words)vmovl_u16(vld1_u16(at));
}

RIDGE_INLINE floats floats_of(words whole)
{
    return vcvtq_f32_s32((int32x4_t)whole);
}

RIDGE_INLINE floats multiply_add(floats a, floats b, floats c)
{
    return vfmaq_f32(c, a, b);
}

#include "kernels/gemm/grouped_tiles.h"

RIDGE_INLINE words operand_of(words codes, const ridge_grouping *g)
{
    if (g->table)
        return (words)vqtbl1q_s8(vld1q_s8(ridge_iq4_levels), (uint8x16_t)codes);
    return (words)vsubq_u8((uint8x16_t)codes, vdupq_n_u8((uint8_t)g->centre));
}

RIDGE_INLINE words first_partial(const ridge_a8_start *start, const ridge_grouping *g)
{
    (void)start, (void)g;
    return (words){0};
}

/* Four quads of activations are one load, which the compiler shares between calls. */
RIDGE_INLINE words add_products(words partial, words operand, const char *block, size_t j,
                                const ridge_grouping *g)
{
    (void)g;
    return (words)dot_element((int32x4_t)partial, (int8x16_t)operand,
                              vld1q_s8((const int8_t *)block + j / 4 * 16), j % 4);
}

RIDGE_INLINE words factor_of(words bytes, size_t i, const ridge_grouping *g)
{
    (void)g;
    return (words)vshrq_n_s32((int32x4_t)(bytes << (24 - 8 * i)), 24);
}

RIDGE_INLINE words widened(words partial, const ridge_grouping *g)
{
    (void)g;
    return partial;
}

RIDGE_INLINE words add_run(words dots, words partial, words factor, const ridge_grouping *g)
{
    (void)g;
    return dots + partial * factor;
}

RIDGE_INLINE words add_pairs(words dots, words pairs, const int16_t *pair)
{
    const int32x4_t even = vmlal_n_s16((int32x4_t)dots, vmovn_s32((int32x4_t)pairs), pair[0]);
    return (words)vmlal_n_s16(even, vshrn_n_s32((int32x4_t)pairs, 16), pair[1]);
}

#define VARIANT(weights, span, tuned)                                                                        \
    GROUPED_VARIANT(weights, span, tuned, dotprod_4x8, RIDGE_ARITH_INT8_NARROW,                              \
                    .summary = "SDOT, with a rescale for every " #span,                                      \
                    .needs = RIDGE_CPU_NEON | RIDGE_CPU_DOTPROD, .priority = 20, .untimed = true)
RIDGE_EACH_GROUPED(VARIANT)
