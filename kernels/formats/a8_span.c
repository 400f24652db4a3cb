#include "kernels/formats/a8_span.h"

static size_t row_bytes(size_t width)
{
    return ridge_a8_span_at(width, ridge_div_up(width, RIDGE_INT4_SPAN));
}

static void quantize(void *dst, const float *src, size_t width)
{
    int8_t *q = dst;
    for (size_t first = 0; first < width; first += RIDGE_INT4_SPAN) {
        size_t end = ridge_min(width, first + RIDGE_INT4_SPAN);
        float scale = ridge_a8_step(ridge_largest(src + first, end - first), 0), inverse = 1 / scale;
        ridge_a8_span span = {isfinite(scale) ? scale : NAN, 0};
        for (size_t block = first; block < end; block += RIDGE_BLOCK) {
            int16_t starts[2] = {0};
            for (size_t i = block; i < block + RIDGE_BLOCK; i++) {
                q[i] = (int8_t)(isfinite(scale) ? ridge_nearest(src[i] * inverse) : 0);
                starts[ridge_half_of(i)] = (int16_t)(starts[ridge_half_of(i)] - 8 * q[i]);
                span.start -= 128 * q[i];
            }
            memcpy(q + ridge_a8_starts_at(width, block / RIDGE_BLOCK), starts, sizeof starts);
        }
        memcpy(q + ridge_a8_span_at(width, first / RIDGE_INT4_SPAN), &span, sizeof span);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        dst[i] = ridge_a8_span_of(src, width, i / RIDGE_INT4_SPAN)->scale * (float)((const int8_t *)src)[i];
}

const ridge_format ridge_format_a8_span = {
    .name = "a8_span",
    .summary = "8-bit activations, with a scale for every 256",
    .block = RIDGE_BLOCK,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 0.51F * RIDGE_A8_PER_REACH,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
