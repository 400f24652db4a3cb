/* The body of the packed AVX2 variants for q4_0.
 *
 * A half block's sum is at most 16 * 8 * 127, so a whole block is summed in 16 bits: 19 operations for 256
 * multiply-adds. Times a sub-scale, both halves stay under 2^30. */
#ifndef RIDGE_GEMM_Q4_0_AVX2_H
#define RIDGE_GEMM_Q4_0_AVX2_H

#include "kernels/gemm/integer_avx2.h"

/* For many tokens, nibbles are spread into bytes once. */
typedef struct {
    float d[RIDGE_PANEL];
    ridge_quad quads[8];
} expanded_slice;

RIDGE_INLINE void add_slices(__m256 acc[][2], block_pairs in, bool packed)
{
    __m256i sums[TILE_ROWS][2];
    start_sums(sums, in, offsetof(ridge_a8_block, start));
    if (packed)
        add_nibbles(sums, in, offsetof(ridge_q4_0_slice, quads));
    else
        add_bytes(sums, in, offsetof(expanded_slice, quads));
    RIDGE_EACH (i, in.count) {
        RIDGE_EACH (v, 2) {
            __m256 d = packed ? load_f16(((const ridge_q4_0_slice *)in.w[i])->d + 8 * v)
                              : _mm256_load_ps(((const expanded_slice *)in.w[i])->d + 8 * v);
            acc[i][v] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(widen(sums[i][v], in.x[i])), d, acc[i][v]);
        }
    }
}

RIDGE_INLINE void add_packed(__m256 acc[][2], block_pairs in)
{
    add_slices(acc, in, true);
}

RIDGE_INLINE void add_expanded(__m256 acc[][2], block_pairs in)
{
    add_slices(acc, in, false);
}

RIDGE_INLINE __m256 scale(__m256 acc, const char *x, size_t k, const char *panel, size_t v)
{
    (void)panel, (void)v;
    return _mm256_mul_ps(acc, _mm256_set1_ps(ridge_a8_scale(x, k)));
}

static void few(const ridge_gemm_tile *tile)
{
    few_integers(tile, (panel_shape){0, sizeof(ridge_q4_0_slice)}, add_packed, scale);
}

static void many(const ridge_gemm_tile *tile)
{
    many_integers(tile, (panel_shape){0, sizeof(expanded_slice)}, add_expanded, scale);
}

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    const ridge_q4_0_slice *from = panel;
    expanded_slice *to = dst;
    for (size_t blocks = w->cols / RIDGE_BLOCK; blocks; blocks--, from++, to++) {
        RIDGE_EACH (v, 2)
            _mm256_store_ps(to->d + 8 * v, load_f16(from->d + 8 * v));
        spread_nibbles(to->quads, from->quads);
    }
}

static size_t expanded_bytes(size_t k)
{
    return k / RIDGE_BLOCK * sizeof(expanded_slice);
}

#define Q4_0_AVX2_FIELDS                                                                                     \
    .layout = &ridge_layout_q4_0, .activations = &ridge_format_a8, .arith = RIDGE_ARITH_INT8_NARROW,         \
    .few = few, .few_rows = FEW_ROWS, .streams = RIDGE_STREAMS, .many = many, .many_rows = TILE_ROWS,        \
    .expand = expand, .expanded_bytes = expanded_bytes

#endif
