#include <ridge/dequant.h>

#include "kernels/dequant/kernel.h"

ridge_dequant_kernel ridge_dequant_complete(const ridge_variant *variant, const ridge_format *format)
{
    ridge_dequant_kernel kernel = *(const ridge_dequant_kernel *)variant;
    if (!kernel.quantize)
        kernel.quantize = format->quantize;
    if (!kernel.dequantize)
        kernel.dequantize = format->dequantize;
    return kernel;
}

void ridge_quantize(const ridge_ctx *ctx, void *dst, const ridge_format *format, const float *src,
                    size_t width)
{
    ridge_dequant_select(ctx, format).quantize(dst, src, width);
}

void ridge_dequantize(const ridge_ctx *ctx, float *dst, const ridge_format *format, const void *src,
                      size_t width)
{
    ridge_dequant_select(ctx, format).dequantize(dst, src, width);
}
