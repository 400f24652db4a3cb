#include "kernels/core/neon.h"
#include "kernels/dequant/kernel.h"

static void quantize(void *dst, const float *src, size_t width)
{
    char *out = dst;
    for (; width >= 4; width -= 4, src += 4, out += 8)
        store_bf16(out, vld1q_f32(src));
    ridge_format_bf16.quantize(out, src, width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    const char *in = src;
    for (; width >= 4; width -= 4, dst += 4, in += 8)
        vst1q_f32(dst, load_bf16(in));
    ridge_format_bf16.dequantize(dst, in, width);
}

const ridge_dequant_kernel ridge_dequant_bf16_neon = {
    .variant = {.name = "dequant_bf16_neon",
                .summary = "rounds with integer arithmetic",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_bf16,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
    .dequantize = dequantize,
};
