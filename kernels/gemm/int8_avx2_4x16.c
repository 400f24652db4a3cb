/* The norms of int8 weights and a8_norm activations keep a half block's sum within 16 bits, and a whole row's
 * within 32 (see formats/int8.h and formats/a8.h). So a block takes 18 operations for 256 multiply-adds, and
 * nothing is a float until the row ends. The accumulators hold integers. */
#include "kernels/gemm/integer_avx2.h"

#define SHAPE ((panel_shape){sizeof(ridge_int8_panel), 8 * sizeof(ridge_quad)})

RIDGE_INLINE void add(__m256 acc[][2], block_pairs in)
{
    __m256i sums[TILE_ROWS][2];
    start_sums(sums, in, offsetof(ridge_a8_block, start));
    add_bytes(sums, in, 0);
    RIDGE_EACH (i, in.count)
        RIDGE_EACH (v, 2)
            acc[i][v] = _mm256_castsi256_ps(
                _mm256_add_epi32(_mm256_castps_si256(acc[i][v]), widen(sums[i][v], in.x[i])));
}

RIDGE_INLINE __m256 scale(__m256 acc, const char *x, size_t k, const char *panel, size_t v)
{
    __m256 sums = _mm256_cvtepi32_ps(_mm256_castps_si256(acc));
    return _mm256_mul_ps(_mm256_mul_ps(sums, _mm256_set1_ps(ridge_a8_scale(x, k))),
                         _mm256_load_ps(((const ridge_int8_panel *)panel)->scale + 8 * v));
}

static void few(const ridge_gemm_tile *tile)
{
    few_integers(tile, SHAPE, add, scale);
}

static void many(const ridge_gemm_tile *tile)
{
    many_integers(tile, SHAPE, add, scale);
}

const ridge_gemm_kernel ridge_gemm_int8_avx2_4x16 = {
    .variant = {.name = "gemm_int8_avx2_4x16",
                .summary = "sums a block in 16 bits, and a row in 32",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int8,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .layout = &ridge_layout_int8,
    .activations = &ridge_format_a8_norm,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .few = few,
    .few_rows = FEW_ROWS,
    .streams = RIDGE_STREAMS,
    .many = many,
    .many_rows = TILE_ROWS,
};
