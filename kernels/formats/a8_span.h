/* 8-bit activations with one scale for every span of 256, so that integer sums can run over a whole span. The
 * last span may be shorter. Codes lie end to end, as a matrix unit wants them.
 *
 *   row   | q: width x int8 | starts: 2 x int16 for each block of 32 | spans |
 *   span  | scale: f32 | start: int32 |
 *
 *   value[i] = scale * q[i], with q within +-127
 *
 * A block's starts are -8 times the sum of each half's codes, for 4-bit weights. A span's is -128 times the
 * sum of all its codes, for whole bytes. An infinity or a NaN gives its span a scale of NaN. */
#ifndef RIDGE_FORMATS_A8_SPAN_H
#define RIDGE_FORMATS_A8_SPAN_H

#include "kernels/core/common.h"
#include "kernels/formats/a8.h"
#include "kernels/formats/int4.h"

typedef struct {
    float scale;
    int32_t start;
} ridge_a8_span;

/* Offsets in a row. */
static inline size_t ridge_a8_starts_at(size_t width, size_t block)
{
    return width + 4 * block;
}

static inline size_t ridge_a8_span_at(size_t width, size_t span)
{
    return ridge_a8_starts_at(width, width / RIDGE_BLOCK) + span * sizeof(ridge_a8_span);
}

static inline const ridge_a8_span *ridge_a8_span_of(const void *row, size_t width, size_t span)
{
    return (const ridge_a8_span *)((const char *)row + ridge_a8_span_at(width, span));
}

#endif
