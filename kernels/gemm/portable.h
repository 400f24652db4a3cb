/* Plain C that several variants share. */
#ifndef RIDGE_GEMM_PORTABLE_H
#define RIDGE_GEMM_PORTABLE_H

#include "kernels/core/common.h"
#include "kernels/formats/a8.h"
#include "kernels/gemm/kernel.h"

/* Computes a tile from a function that gives one token's 16 products with one panel. */
RIDGE_INLINE void ridge_tile_by_rows(const ridge_gemm_tile *tile,
                                     void (*products)(float *sums, const void *x, const void *panel,
                                                      size_t k))
{
    for (size_t panel = 0; panel < tile->panels; panel++)
        for (size_t row = 0; row < tile->rows; row++)
            products(tile->sums + row * RIDGE_GEMM_SUMS_STRIDE + panel * RIDGE_PANEL,
                     tile->x + row * tile->x_stride, tile->w + panel * tile->w_stride, tile->k);
}

/* The dot product of a block of activations with one lane of eight quads that hold q + 128. */
static inline int32_t ridge_dot_quads(const int8_t x[RIDGE_BLOCK], const ridge_quad *quads, size_t lane)
{
    int32_t dot = 0;
    for (size_t i = 0; i < RIDGE_BLOCK; i++)
        dot += (quads[i / 4][lane][i % 4] - 128) * x[i];
    return dot;
}

/* A `many` for f32 panels. */
void ridge_gemm_f32_tile(const ridge_gemm_tile *tile);

/* An `expand` from stored rows of any format to an f32 panel, and its size. */
void ridge_gemm_expand_rows(void *dst, const void *panel, const ridge_matrix *w);
size_t ridge_gemm_expanded_rows_bytes(size_t k);

#endif
