/* What dequant variants include. Their contract is public. */
#ifndef RIDGE_DEQUANT_KERNEL_H
#define RIDGE_DEQUANT_KERNEL_H

#include <ridge/ctx.h>
#include <ridge/kernel/dequant.h>

/* A variant with both functions filled in for a format. */
ridge_dequant_kernel ridge_dequant_complete(const ridge_variant *variant, const ridge_format *format);

static inline ridge_dequant_kernel ridge_dequant_select(const ridge_ctx *ctx, const ridge_format *format)
{
    return ridge_dequant_complete(ridge_ctx_select(ctx, RIDGE_KERNEL_DEQUANT, format), format);
}

#endif
