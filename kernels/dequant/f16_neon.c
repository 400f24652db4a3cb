#include "kernels/core/neon.h"
#include "kernels/dequant/kernel.h"

static void quantize(void *dst, const float *src, size_t width)
{
    char *out = dst;
    for (; width >= 4; width -= 4, src += 4, out += 8)
        store_f16(out, vld1q_f32(src));
    ridge_format_f16.quantize(out, src, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    const char *in = src;
    for (; width >= 4; width -= 4, dst += 4, in += 8)
        vst1q_f32(dst, load_f16(in));
    ridge_format_f16.dequantize(dst, in, width);
}

const ridge_dequant_kernel ridge_dequant_f16_neon = {
    .variant = {.name = "dequant_f16_neon",
                .summary = "FCVTN and FCVTL",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_f16,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
    .dequantize = dequantize,
};
