/* Q8_0 weights can be any bytes, so each pair of products is widened at once. a8_pairs activations keep that
 * pair from saturating (see formats/a8.h), which spares the vpsignb that full-range ones would need. */
#include "kernels/gemm/integer_avx2.h"

#define SHAPE ((panel_shape){0, sizeof(ridge_q8_0_slice)})

/* In assembly for the same reason as add_quad(). */
RIDGE_INLINE __m256i add_fours(__m256i sum, __m256i weights, __m256i values)
{
    __m256i fours;
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
                     : "+x"(sum), "=&x"(fours)
                     : "x"(weights), "x"(values), "x"(_mm256_set1_epi16(1)));
    return sum;
}

RIDGE_INLINE void add(__m256 acc[][2], block_pairs in)
{
    __m256i sums[TILE_ROWS][2];
    start_sums(sums, in, offsetof(ridge_a8_pairs_block, start));
    RIDGE_EACH (j, 8) {
        RIDGE_EACH (i, in.count) {
            const char *quad = weights_at(in, i, offsetof(ridge_q8_0_slice, quads) + j * sizeof(ridge_quad));
            RIDGE_EACH (v, 2)
                sums[i][v] = add_fours(sums[i][v], load_256(quad + 32 * v), broadcast_32(in.x[i] + 4 * j));
        }
    }
    RIDGE_EACH (i, in.count) {
        __m256 step = _mm256_set1_ps(((const ridge_a8_pairs_block *)in.x[i])->scale);
        RIDGE_EACH (v, 2) {
            __m256 d = load_f16(((const ridge_q8_0_slice *)in.w[i])->d + 8 * v);
            acc[i][v] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums[i][v]), _mm256_mul_ps(d, step), acc[i][v]);
        }
    }
}

RIDGE_INLINE __m256 already_scaled(__m256 acc, const char *x, size_t k, const char *panel, size_t v)
{
    (void)x, (void)k, (void)panel, (void)v;
    return acc;
}

static void few(const ridge_gemm_tile *tile)
{
    few_integers(tile, SHAPE, add, already_scaled);
}

static void many(const ridge_gemm_tile *tile)
{
    many_integers(tile, SHAPE, add, already_scaled);
}

const ridge_gemm_kernel ridge_gemm_q8_0_avx2_4x16 = {
    .variant = {.name = "gemm_q8_0_avx2_4x16",
                .summary = "widens each pair of products, without saturating",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q8_0,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .layout = &ridge_layout_q8_0,
    .activations = &ridge_format_a8_pairs,
    .arith = RIDGE_ARITH_INT8,
    .few = few,
    .few_rows = FEW_ROWS,
    .streams = RIDGE_STREAMS,
    .many = many,
    .many_rows = TILE_ROWS,
};
