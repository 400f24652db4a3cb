/* What attention variants include. Their contract is public. */
#ifndef RIDGE_ATTENTION_KERNEL_H
#define RIDGE_ATTENTION_KERNEL_H

#include <ridge/kernel/attention.h>

#include "kernels/core/common.h"

static inline ridge_kv ridge_kv_for(const ridge_attention_kernel *kernel, const ridge_format *format,
                                    size_t heads, size_t head_dim)
{
    return (ridge_kv){kernel, format, heads, head_dim, heads * kernel->head_bytes(head_dim), NULL};
}

static inline char *ridge_kv_head(const ridge_kv *kv, uint32_t page, size_t head)
{
    return (char *)kv->pages + page * kv->page_bytes + head * (kv->page_bytes / kv->heads);
}

#endif
