/* Quantizing and dequantizing one row, on the calling thread, with the context's variant for the format.
 * Every variant gives the same bits. width is a multiple of the format's block. Any threads may call these at
 * once, tasks of the context included. */
#ifndef RIDGE_DEQUANT_H
#define RIDGE_DEQUANT_H

#include <ridge/ctx.h>

/* Weights must be within the format's largest magnitude. */
void ridge_quantize(const ridge_ctx *ctx, void *dst, const ridge_format *format, const float *src,
                    size_t width);
void ridge_dequantize(const ridge_ctx *ctx, float *dst, const ridge_format *format, const void *src,
                      size_t width);

#endif
