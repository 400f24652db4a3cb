#include "kernels/dequant/block_avx2.h"
#include "kernels/formats/int8.h"

static void quantize(void *dst, const float *src, size_t width)
{
    __m256 x[4], largest = _mm256_setzero_ps(), squares = _mm256_setzero_ps();
    for (size_t i = 0; i < width; i += RIDGE_BLOCK) {
        load_block(x, src + i);
        largest = larger(largest, largest_by_lane(x));
        squares = larger(squares, half_squares(x));
    }
    float scale = ridge_int8_scale(largest_lane(largest), sqrtf(largest_lane(squares)));
    memcpy(dst, &scale, sizeof scale);
    for (size_t i = 0; i < width; i += RIDGE_BLOCK) {
        __m256i q[4];
        load_block(x, src + i);
        round_block(q, x, _mm256_set1_ps(1 / scale));
        store_256((char *)dst + sizeof scale + i, pack_bytes(q));
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    __m256 scale = _mm256_set1_ps(ridge_load_float(src));
    for (size_t i = 0; i < width; i += 8)
        _mm256_storeu_ps(dst + i, _mm256_mul_ps(scale, load_i8((const char *)src + sizeof(float) + i)));
}

const ridge_dequant_kernel ridge_dequant_int8_avx2 = {
    .variant = {.name = "dequant_int8_avx2",
                .summary = "two passes over the row",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_int8,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
    .dequantize = dequantize,
};
