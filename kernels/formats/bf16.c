/* The upper half of a float, little-endian: | sign | 8 bits of exponent | 7 bits of fraction | */
#include <ridge/format.h>

#include "kernels/formats/half.h"

static size_t row_bytes(size_t width)
{
    return width * 2;
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        ridge_store_u16((char *)dst + 2 * i, ridge_to_bf16(src[i]));
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        dst[i] = ridge_from_bf16(ridge_load_u16((const char *)src + 2 * i));
}

const ridge_format ridge_format_bf16 = {
    .name = "bf16",
    .summary = "bfloat16: the range of f32 with 8 bits of precision",
    .block = 1,
    .largest = 0x1.fep127F,
    .precision = 0x1p-8F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
