/* Both widths of span: see a8_sums.h. */
#include "kernels/formats/a8_sums.h"

static void write_codes(int8_t *q, int16_t sums[2][2], const float *x, float inverse)
{
    memset(sums, 0, sizeof(int16_t[2][2]));
    for (size_t i = 0; i < RIDGE_BLOCK; i++) {
        int16_t *sum = &sums[i / 16][ridge_half_of(i)];
        q[i] = (int8_t)ridge_nearest(x[i] * inverse);
        *sum = (int16_t)(*sum + q[i]);
    }
}

#define STEPS ((ridge_a8_sums_steps){ridge_largest, write_codes})

static size_t row_bytes256(size_t width)
{
    return width / 256 * sizeof(ridge_a8_sums256);
}

static void quantize256(void *dst, const float *src, size_t width)
{
    ridge_a8_sums256_quantize(dst, src, width, STEPS);
}

static void dequantize256(float *dst, const void *src, size_t width)
{
    for (const ridge_a8_sums256 *span = src; width; width -= 256, span++)
        for (size_t i = 0; i < 256; i++)
            *dst++ = span->scale * (float)span->q[i];
}

const ridge_format ridge_format_a8_sums256 = {
    .name = "a8_sums256",
    .summary = "8-bit activations, with a scale for every 256 and sums for every 16",
    .block = 256,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 0.51F * RIDGE_A8_PER_REACH,
    .row_bytes = row_bytes256,
    .quantize = quantize256,
    .dequantize = dequantize256,
};

static size_t row_bytes32(size_t width)
{
    return width / RIDGE_BLOCK * sizeof(ridge_a8_sums32);
}

static void quantize32(void *dst, const float *src, size_t width)
{
    ridge_a8_sums32_quantize(dst, src, width, STEPS);
}

static void dequantize32(float *dst, const void *src, size_t width)
{
    for (const ridge_a8_sums32 *span = src; width; width -= RIDGE_BLOCK, span++)
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            *dst++ = span->scale * (float)span->q[i];
}

const ridge_format ridge_format_a8_sums32 = {
    .name = "a8_sums32",
    .summary = "8-bit activations, with a scale and a sum for every 32",
    .block = RIDGE_BLOCK,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 0.51F * RIDGE_A8_PER_REACH,
    .row_bytes = row_bytes32,
    .quantize = quantize32,
    .dequantize = dequantize32,
};
