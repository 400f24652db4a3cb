/* The public layouts, and those that may still change. */
#ifndef RIDGE_GEMM_LAYOUTS_H
#define RIDGE_GEMM_LAYOUTS_H

#include <ridge/kernel/layouts.h>

#include "kernels/core/common.h"
#include "kernels/formats/int4.h"

/* bf16 elements, as [k / 2][lane][2]: a lane holds the pair that one multiply instruction takes. Zeros pad k
 * as they do in a16 activations. */
extern const ridge_layout ridge_layout_bf16_pairs;

/* Copies bytes of a stored row to or from their place in a panel, and returns the rest of the row. */
RIDGE_INLINE char *ridge_exchange(char *row, const void *packed, size_t bytes, bool packing)
{
    memcpy(packing ? (void *)packed : row, packing ? row : packed, bytes);
    return row + bytes;
}

#endif
