#include "kernels/dequant/block_avx2.h"
#include "kernels/formats/q8_0.h"

/* Q8_0 rounds ties away from zero: add the float just under one half, and truncate. */
static __m256i round_away(__m256 x)
{
    __m256 nudge = _mm256_or_ps(_mm256_and_ps(x, _mm256_set1_ps(-0.0F)), _mm256_set1_ps(0x1.fffffep-2F));
    return _mm256_cvttps_epi32(_mm256_add_ps(x, nudge));
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (ridge_q8_0_block *block = dst; width; width -= RIDGE_BLOCK, src += RIDGE_BLOCK, block++) {
        __m256 x[4];
        __m256i q[4];
        load_block(x, src);
        float d = largest_lane(largest_by_lane(x)) / 127;
        RIDGE_EACH (i, 4)
            q[i] = round_away(_mm256_mul_ps(x[i], _mm256_set1_ps(ridge_inverse(d))));
        ridge_store_u16(block->d, ridge_to_f16(d));
        store_256(block->q, pack_bytes(q));
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (const ridge_q8_0_block *block = src; width; width -= RIDGE_BLOCK, dst += RIDGE_BLOCK, block++) {
        __m256 d = _mm256_set1_ps(_cvtsh_ss(ridge_load_u16(block->d)));
        RIDGE_EACH (i, 4)
            _mm256_storeu_ps(dst + 8 * i, _mm256_mul_ps(d, load_i8(block->q + 8 * i)));
    }
}

const ridge_dequant_kernel ridge_dequant_q8_0_avx2 = {
    .variant = {.name = "dequant_q8_0_avx2",
                .summary = "a block at a time",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_q8_0,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
    .dequantize = dequantize,
};
