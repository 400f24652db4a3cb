/* The contract of a dequant variant: the same bits as its format's own functions, faster. */
#ifndef RIDGE_KERNEL_DEQUANT_H
#define RIDGE_KERNEL_DEQUANT_H

#include <ridge/variant.h>

/* A function left NULL is the format's own. Stored weights have no alignment; activations are aligned to 4.
 */
typedef struct {
    ridge_variant variant;
    void (*quantize)(void *dst, const float *src, size_t width);
    void (*dequantize)(float *dst, const void *src, size_t width);
} ridge_dequant_kernel;

#endif
