#include "kernels/core/avx2.h"
#include "kernels/dequant/kernel.h"

static void quantize(void *dst, const float *src, size_t width)
{
    size_t i = 0;
    for (; i + 8 <= width; i += 8)
        store_128((char *)dst + 2 * i, round_to_bf16(_mm256_loadu_ps(src + i)));
    ridge_format_bf16.quantize((char *)dst + 2 * i, src + i, width - i);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    size_t i = 0;
    for (; i + 8 <= width; i += 8)
        _mm256_storeu_ps(dst + i, load_bf16((const char *)src + 2 * i));
    ridge_format_bf16.dequantize(dst + i, (const char *)src + 2 * i, width - i);
}

const ridge_dequant_kernel ridge_dequant_bf16_avx2 = {
    .variant = {.name = "dequant_bf16_avx2",
                .summary = "rounds with integer arithmetic",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_bf16,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
    .dequantize = dequantize,
};
