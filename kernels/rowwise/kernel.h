/* What rowwise variants include. Their contract is public. */
#ifndef RIDGE_ROWWISE_KERNEL_H
#define RIDGE_ROWWISE_KERNEL_H

#include <ridge/kernel/rowwise.h>

static inline const ridge_rowwise_kernel *ridge_rowwise_select(const ridge_ctx *ctx)
{
    return (const ridge_rowwise_kernel *)ridge_ctx_select(ctx, RIDGE_KERNEL_ROWWISE, &ridge_format_f32);
}

#endif
