/* Addressing a tile's rows, for variants of any instruction set. */
#ifndef RIDGE_GEMM_ROWS_H
#define RIDGE_GEMM_ROWS_H

#include "kernels/core/common.h"

/* Hides where a pointer came from. Given x + row * stride + constant, GCC keeps every such sum in a register
 * of its own, and spills them; and it hoists loads out of the loop over streams, onto the stack. */
RIDGE_INLINE const char *ridge_opaque(const char *pointer)
{
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

RIDGE_INLINE void ridge_point_at_rows(const char *at[], const char *first, size_t stride, size_t rows)
{
    RIDGE_EACH (row, rows)
        at[row] = ridge_opaque(row ? at[row - 1] + stride : first);
}

#endif
