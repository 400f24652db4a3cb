/* IEEE 754 half precision, little-endian: | sign | 5 bits of exponent | 10 bits of fraction | */
#include <ridge/format.h>

#include "kernels/formats/half.h"

static size_t row_bytes(size_t width)
{
    return width * 2;
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        ridge_store_u16((char *)dst + 2 * i, ridge_to_f16(src[i]));
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        dst[i] = ridge_from_f16(ridge_load_u16((const char *)src + 2 * i));
}

const ridge_format ridge_format_f16 = {
    .name = "f16",
    .summary = "IEEE half precision",
    .block = 1,
    .largest = RIDGE_F16_MAX,
    .precision = 0x1p-11F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
