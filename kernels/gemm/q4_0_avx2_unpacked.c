/* One dot product at a time, on rows as they are stored: shows what packing buys. Every token unpacks every
 * weight again, each block needs its own rescale, and each product ends in a horizontal sum. */
#include "kernels/core/avx2.h"
#include "kernels/formats/q4_0.h"
#include "kernels/gemm/portable.h"

static float dot(const ridge_a8_block *x, const ridge_q4_0_block *w, size_t blocks)
{
    __m256 sum = _mm256_setzero_ps();
    for (; blocks; blocks--, x++, w++) {
        __m128i bytes = load_128(w->codes);
        __m256i codes =
            _mm256_and_si256(_mm256_set_m128i(_mm_srli_epi16(bytes, 4), bytes), _mm256_set1_epi8(15));
        __m256i values = load_256(x->q);
        __m256i pairs = _mm256_sub_epi16(_mm256_maddubs_epi16(codes, values),
                                         _mm256_maddubs_epi16(_mm256_set1_epi8(8), values));
        __m256 fours = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, broadcast_32(x->sub)));
        sum = _mm256_fmadd_ps(fours, _mm256_set1_ps(_cvtsh_ss(ridge_load_u16(w->d))), sum);
    }
    return sum_lanes(sum);
}

static void products(float *sums, const void *x, const void *panel, size_t k)
{
    const size_t blocks = k / RIDGE_BLOCK;
    for (size_t lane = 0; lane < RIDGE_PANEL; lane++)
        sums[lane] = dot(x, (const ridge_q4_0_block *)panel + lane * blocks, blocks) * ridge_a8_scale(x, k);
}

static void many(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products);
}

const ridge_gemm_kernel ridge_gemm_q4_0_avx2_unpacked = {
    .variant = {.name = "gemm_q4_0_avx2_unpacked",
                .summary = "slow on purpose: a dot product for each stored row",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q4_0,
                .needs = RIDGE_CPU_AVX2,
                .priority = 4},
    .layout = &ridge_layout_rows,
    .activations = &ridge_format_a8,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .many = many,
    .many_rows = 4,
};
