#include "kernels/dequant/block_avx2.h"
#include "kernels/formats/a8_sums.h"

RIDGE_INLINE float largest_of(const float *src, size_t count)
{
    __m256 x[4], largest = _mm256_setzero_ps();
    for (size_t i = 0; i < count; i += RIDGE_BLOCK) {
        load_block(x, src + i);
        largest = larger(largest, largest_by_lane(x));
    }
    return largest_lane(largest);
}

RIDGE_INLINE void write_codes(int8_t *dst, int16_t sums[2][2], const float *src, float inverse)
{
    __m256 x[4];
    __m256i q[4];
    load_block(x, src);
    round_block(q, x, _mm256_set1_ps(inverse));
    const __m256i codes = pack_bytes(q);
    store_256(dst, codes);
    __m256i halves = _mm256_maddubs_epi16(_mm256_set1_epi8(1), codes);
    halves = _mm256_add_epi16(halves, _mm256_srli_si256(halves, 8));
    halves = _mm256_add_epi16(halves, _mm256_srli_si256(halves, 4));
    const int32_t both[2] = {_mm256_extract_epi32(halves, 0), _mm256_extract_epi32(halves, 4)};
    memcpy(sums, both, sizeof both);
}

#define STEPS ((ridge_a8_sums_steps){largest_of, write_codes})

static void quantize256(void *dst, const float *src, size_t width)
{
    ridge_a8_sums256_quantize(dst, src, width, STEPS);
}

static void quantize32(void *dst, const float *src, size_t width)
{
    ridge_a8_sums32_quantize(dst, src, width, STEPS);
}

const ridge_dequant_kernel ridge_dequant_a8_sums256_avx2 = {
    .variant = {.name = "dequant_a8_sums256_avx2",
                .summary = "activations for grouped weights in spans of 256",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_sums256,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize256,
};

const ridge_dequant_kernel ridge_dequant_a8_sums32_avx2 = {
    .variant = {.name = "dequant_a8_sums32_avx2",
                .summary = "activations for grouped weights in spans of 32",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_sums32,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize32,
};
