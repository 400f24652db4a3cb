#include "kernels/core/avx2.h"
#include "kernels/dequant/kernel.h"

static void quantize(void *dst, const float *src, size_t width)
{
    char *out = dst;
    for (; width >= 8; width -= 8, src += 8, out += 16)
        store_128(out, _mm256_cvtps_ph(_mm256_loadu_ps(src), _MM_FROUND_TO_NEAREST_INT));
    ridge_format_f16.quantize(out, src, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    const char *in = src;
    for (; width >= 8; width -= 8, dst += 8, in += 16)
        _mm256_storeu_ps(dst, load_f16(in));
    ridge_format_f16.dequantize(dst, in, width);
}

const ridge_dequant_kernel ridge_dequant_f16_avx2 = {
    .variant = {.name = "dequant_f16_avx2",
                .summary = "F16C conversions",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_f16,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
    .dequantize = dequantize,
};
