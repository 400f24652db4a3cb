/* A plug-in with formats alone: floats cut to their top three bytes. With FAULTY, also broken ones. */
#include <ridge/plugin.h>

static size_t row_bytes(size_t width)
{
    return 3 * width;
}

static void quantize(void *dst, const float *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        memcpy((char *)dst + 3 * i, (const char *)&src[i] + 1, 3);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    memset(dst, 0, width * sizeof *dst);
    for (size_t i = 0; i < width; i++)
        memcpy((char *)&dst[i] + 1, (const char *)src + 3 * i, 3);
}

#define FORMAT(label, of_block, of_largest, of_precision, of_bytes, of_quantize)                             \
    static const ridge_format label = {.name = #label,                                                       \
                                       .summary = "for tests",                                               \
                                       .block = (of_block),                                                  \
                                       .largest = (of_largest),                                              \
                                       .precision = (of_precision),                                          \
                                       .row_bytes = (of_bytes),                                              \
                                       .quantize = (of_quantize),                                            \
                                       .dequantize = dequantize}

#ifndef FAULTY
/* It has a small range, and values beyond it are undefined. */
static void quantize_small(void *dst, const float *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        quantize((char *)dst + 3 * i, fabsf(src[i]) <= 100 ? &src[i] : &(float){NAN}, 1);
}

FORMAT(f24, 1, 1e38F, 0x1p-15F, row_bytes, quantize);
FORMAT(f24_odd, 24, 100, 0x1p-15F, row_bytes, quantize_small);

static const ridge_format *const formats[] = {&f24, &f24_odd, NULL};
RIDGE_PLUGIN(.name = "formats", .formats = formats);
#else
static size_t one_byte_short(size_t width)
{
    return 3 * width - 1;
}

static void quantize_into_zeros(void *dst, const float *src, size_t width)
{
    for (size_t i = 0; i < 3 * width; i++)
        ((uint8_t *)dst)[i] |= ((const uint8_t *)&src[i / 3])[1 + i % 3];
}

static void quantize_clipped(void *dst, const float *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        quantize((char *)dst + 3 * i, &(float){fminf(src[i], 1e9F)}, 1);
}

FORMAT(boasts, 1, 1e38F, 0x1p-17F, row_bytes, quantize);
FORMAT(overruns, 1, 1e38F, 0x1p-15F, one_byte_short, quantize);
FORMAT(needs_zeros, 1, 1e38F, 0x1p-15F, row_bytes, quantize_into_zeros);
FORMAT(clips, 1, 1e38F, 0x1p-15F, row_bytes, quantize_clipped);

static const ridge_format *const formats[] = {&boasts, &overruns, &needs_zeros, &clips, NULL};
RIDGE_PLUGIN(.name = "faulty_formats", .formats = formats);
#endif
