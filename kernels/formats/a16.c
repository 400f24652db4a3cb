#include "kernels/formats/a16.h"

#include "kernels/formats/formats.h"

#include <string.h>

static size_t row_bytes(size_t width)
{
    return 2 * ridge_a16_padded(width);
}

static void quantize(void *dst, const float *src, size_t width)
{
    ridge_format_bf16.quantize(dst, src, width);
    memset((char *)dst + 2 * width, 0, row_bytes(width) - 2 * width);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    ridge_format_bf16.dequantize(dst, src, width);
}

const ridge_format ridge_format_a16 = {
    .name = "a16",
    .summary = "bfloat16 activations, padded with zeros to a multiple of 32",
    .block = 1,
    .activations = true,
    .largest = 0x1.fep127F,
    .precision = 0x1p-8F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
