/* AMX for q4_0 and q8_0. Their scale for every 32 weights allows only half of a tile's depth, and after each
 * step 64 vectors must be scaled. That, not the matrix unit, sets the pace. */
#ifndef RIDGE_GEMM_BLOCKS_AMX_H
#define RIDGE_GEMM_BLOCKS_AMX_H

#include "kernels/gemm/avx512vnni.h"
#include "kernels/gemm/blocks_vnni.h"
#include "kernels/gemm/integer_amx.h"

/* The `many` of expanded slices. */
void ridge_gemm_slices_amx_tile(const ridge_gemm_tile *tile);

static inline void enter_half_depth(size_t rows)
{
    amx_configure_rows(rows, RIDGE_BLOCK);
}

#endif
