#include "kernels/formats/a8x2.h"

static size_t row_bytes(size_t width)
{
    return ridge_a8x2_span_at(width, ridge_div_up(width, RIDGE_INT4_SPAN));
}

static void quantize(void *dst, const float *src, size_t width)
{
    int8_t *high = dst, *low = high + width;
    for (size_t first = 0; first < width; first += RIDGE_INT4_SPAN) {
        size_t end = ridge_min(width, first + RIDGE_INT4_SPAN);
        ridge_a8_span span = {ridge_a8x2_scale(ridge_largest(src + first, end - first)), 0};
        float inverse = 1 / span.scale;
        for (size_t i = first; i < end; i++) {
            int code = isnan(inverse) ? 0 : ridge_nearest(src[i] * inverse);
            high[i] = (int8_t)((code + 128) >> 8);
            low[i] = (int8_t)(code - 256 * high[i]);
            span.start -= 128 * code;
        }
        memcpy(high + ridge_a8x2_span_at(width, first / RIDGE_INT4_SPAN), &span, sizeof span);
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t i = 0; i < width; i++)
        dst[i] = ridge_planes_span(src, width, i / RIDGE_INT4_SPAN, 2)->scale *
                 (float)ridge_planes_code(src, width, i, 2);
}

const ridge_format ridge_format_a8x2 = {
    .name = "a8x2",
    .summary = "16-bit activations in two planes of bytes, with a scale for every 256",
    .block = RIDGE_BLOCK,
    .activations = true,
    .largest = RIDGE_NORM_LARGEST,
    .precision = 0.51F / RIDGE_A8X2_REACH,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
