/* IEEE 754 single precision, little-endian. */
#include <ridge/format.h>

#include <float.h>
#include <string.h>

static size_t row_bytes(size_t width)
{
    return width * sizeof(float);
}

static void quantize(void *dst, const float *src, size_t width)
{
    memcpy(dst, src, row_bytes(width));
}

static void dequantize(float *dst, const void *src, size_t width)
{
    memcpy(dst, src, row_bytes(width));
}

const ridge_format ridge_format_f32 = {
    .name = "f32",
    .summary = "32-bit floats, the reference",
    .block = 1,
    .largest = FLT_MAX,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
