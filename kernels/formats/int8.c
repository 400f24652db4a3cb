#include "kernels/formats/int8.h"

static size_t row_bytes(size_t width)
{
    return sizeof(float) + width;
}

static void quantize(void *dst, const float *src, size_t width)
{
    float norm = 0;
    for (size_t i = 0; i < width; i += RIDGE_BLOCK)
        norm = ridge_larger(norm, ridge_half_norm(src + i));
    float scale = ridge_int8_scale(ridge_largest(src, width), norm), inverse = 1 / scale;

    memcpy(dst, &scale, sizeof scale);
    int8_t *q = (int8_t *)dst + sizeof scale;
    for (size_t i = 0; i < width; i++)
        q[i] = (int8_t)ridge_nearest(src[i] * inverse);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    float scale = ridge_load_float(src);
    const int8_t *q = (const int8_t *)src + sizeof scale;
    for (size_t i = 0; i < width; i++)
        dst[i] = scale * (float)q[i];
}

const ridge_format ridge_format_int8 = {
    .name = "int8",
    .summary = "8 bits, with one f32 scale a row",
    .block = RIDGE_BLOCK,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 2.01F / (RIDGE_INT8_NORM - RIDGE_ROUNDING_NORM),
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
