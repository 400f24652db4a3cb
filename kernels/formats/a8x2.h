/* 16-bit activations as two planes of bytes, for instructions that multiply bytes. Spans are as a8_span's.
 *
 *   row   | high: width x int8 | low: width x int8 | spans |
 *   span  | scale: f32 | start: int32 |
 *
 *   value[i] = scale * (256 * high[i] + low[i]), with the integer within +-32,512
 *
 * A span's dot product with int8 weights is at most 256 * 127 * 32,512, which fits 32 bits. start is -128
 * times the sum of its integers. An infinity or a NaN gives its span a scale of NaN. */
#ifndef RIDGE_FORMATS_A8X2_H
#define RIDGE_FORMATS_A8X2_H

#include "kernels/formats/a8_span.h"

#define RIDGE_A8X2_REACH (127 * 256)

static inline size_t ridge_a8x2_span_at(size_t width, size_t span)
{
    return 2 * width + span * sizeof(ridge_a8_span);
}

/* Of a row with one plane, which is a8_span, or with two. */
static inline const ridge_a8_span *ridge_planes_span(const char *row, size_t width, size_t span,
                                                     size_t planes)
{
    return (const ridge_a8_span *)(row + (planes == 2 ? ridge_a8x2_span_at(width, span)
                                                      : ridge_a8_span_at(width, span)));
}

static inline int ridge_planes_code(const char *row, size_t width, size_t i, size_t planes)
{
    const int8_t *q = (const int8_t *)row;
    return planes == 2 ? 256 * q[i] + q[width + i] : q[i];
}

static inline float ridge_a8x2_scale(float largest)
{
    float scale = ridge_larger(largest * (1.0F / RIDGE_A8X2_REACH), RIDGE_LEAST_STEP);
    return isfinite(scale) ? scale : NAN;
}

#endif
