#include "kernels/dequant/a8_avx2.h"

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_a8_pairs_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        __m256 x[4];
        load_block(x, src);
        block->scale = ridge_a8_step(largest_lane(pairs_reach_by_lane(x)), 0);
        if (!isfinite(block->scale)) {
            *block = (ridge_a8_pairs_block){.scale = NAN};
            continue;
        }
        __m128i sums = store_codes(block->q, x, 1 / block->scale);
        block->start = -128 * (_mm_cvtsi128_si32(sums) + _mm_extract_epi32(sums, 2));
    }
}

const ridge_dequant_kernel ridge_dequant_a8_pairs_avx2 = {
    .variant = {.name = "dequant_a8_pairs_avx2",
                .summary = "activations for q8_0 weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_pairs,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
};
