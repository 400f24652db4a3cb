/* The page layout of the float variants. One head's part of a page holds, with d the padded head size:
 *
 *   keys    [4 groups of 16 slots][d][16 slots]
 *   values  [d / 16 groups of 16 elements][64 slots][16 elements]
 *
 * Both are panels as GEMM has them, so that both products are GEMM tiles with no horizontal sums. A 16-bit
 * cache saturates, since an infinity in it would turn a masked weight of zero into NaN. */
#ifndef RIDGE_ATTENTION_LAYOUT_H
#define RIDGE_ATTENTION_LAYOUT_H

#include "kernels/attention/kernel.h"

/* Where element i of a slot's key or value is, in elements. */
static inline size_t ridge_key_at(size_t slot, size_t i, size_t padded)
{
    return (slot / 16 * padded + i) * 16 + slot % 16;
}

static inline size_t ridge_value_at(size_t slot, size_t i, size_t padded)
{
    return RIDGE_PAGE * padded + (i / 16 * RIDGE_PAGE + slot) * 16 + i % 16;
}

typedef enum {
    RIDGE_KEYS,
    RIDGE_VALUES
} ridge_side;

static inline size_t ridge_element_at(ridge_side side, size_t slot, size_t i, size_t head_dim)
{
    return (side == RIDGE_KEYS ? ridge_key_at : ridge_value_at)(slot, i, ridge_padded_dim(head_dim));
}

static inline size_t ridge_f32_head_bytes(size_t head_dim)
{
    return 2 * RIDGE_PAGE * ridge_padded_dim(head_dim) * sizeof(float);
}

static inline size_t ridge_f16_head_bytes(size_t head_dim)
{
    return ridge_f32_head_bytes(head_dim) / 2;
}

#endif
