/* The contract of a dequant variant: the same bits as its format's own functions, faster. */
#ifndef RIDGE_DEQUANT_KERNEL_H
#define RIDGE_DEQUANT_KERNEL_H

#include <ridge/ctx.h>

/* A function left NULL is the format's own. Neither side of either needs any alignment. */
typedef struct {
    ridge_variant variant;
    void (*quantize)(void *dst, const float *src, size_t width);
    void (*dequantize)(float *dst, const void *src, size_t width);
} ridge_dequant_kernel;

/* The context's variant for a format, with both functions filled in. */
ridge_dequant_kernel ridge_dequant_select(const ridge_ctx *ctx, const ridge_format *format);

#endif
