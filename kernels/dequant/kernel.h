/* The contract of a dequant variant: the same bits as its format's own functions, faster. */
#ifndef RIDGE_DEQUANT_KERNEL_H
#define RIDGE_DEQUANT_KERNEL_H

#include <ridge/ctx.h>

/* A function left NULL is the format's own. Stored weights have no alignment; activations are aligned to 4.
 */
typedef struct {
    ridge_variant variant;
    void (*quantize)(void *dst, const float *src, size_t width);
    void (*dequantize)(float *dst, const void *src, size_t width);
} ridge_dequant_kernel;

/* A variant with both functions filled in for a format. */
ridge_dequant_kernel ridge_dequant_complete(const ridge_variant *variant, const ridge_format *format);

static inline ridge_dequant_kernel ridge_dequant_select(const ridge_ctx *ctx, const ridge_format *format)
{
    return ridge_dequant_complete(ridge_ctx_select(ctx, RIDGE_KERNEL_DEQUANT, format), format);
}

#endif
