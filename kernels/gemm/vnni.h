/* The tile of the VNNI variants, at the width that the including file is built for.
 *
 * A tile is some tokens by two vectors of outputs: 8 by two panels with AVX-512, and 6 by one panel with the
 * 16 registers of AVX-VNNI. Two vpdpbusd issue a cycle and each takes up to five, so ten sums are the least
 * that keep a core busy. Only integer sums live in registers. The floats stay in the tile's `sums`, in L1,
 * which costs a load and a store at each rescale, on ports that have time to spare. */
#ifndef RIDGE_GEMM_VNNI_H
#define RIDGE_GEMM_VNNI_H

#include "kernels/gemm/rows.h"
#include "kernels/gemm/stream.h"
#include "kernels/gemm/vector_x86.h"

#if LANES == 16
#define TILE_ROWS 8
#define WITH_ROWS RIDGE_WITH_COUNT_8
#define DOT(instruction, sum, a, b) __asm__ volatile(instruction " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#else
#define TILE_ROWS 6
#define WITH_ROWS RIDGE_WITH_COUNT_6
#define DOT(instruction, sum, a, b)                                                                          \
    __asm__ volatile("%{vex%} " instruction " %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#endif

enum {
    PANEL_VECTORS = RIDGE_PANEL / LANES,
    TILE_VECTORS = 2,
    TILE_PANELS = TILE_VECTORS / PANEL_VECTORS,
    FEW_ROWS = 2 * TILE_ROWS,
};

/* Vector v of a tile: the panel that it lies in, given the first, and its first lane there. */
RIDGE_INLINE const char *panel_of(const char *first, size_t stride, size_t v)
{
    return first + v / PANEL_VECTORS * stride;
}

RIDGE_INLINE size_t lane_of(size_t v)
{
    return v % PANEL_VECTORS * LANES;
}

/* Where a row's vector v is, in floats or integers that are laid out as a tile's sums. */
RIDGE_INLINE size_t sum_at(size_t row, size_t v)
{
    return row * RIDGE_GEMM_SUMS_STRIDE + v * LANES;
}

/* Adds quad j of a block, for every token. In assembly, since GCC 12 copies each sum to another register and
 * back around the intrinsic. */
RIDGE_INLINE void add_quad(integers sums[][TILE_VECTORS], const char *const x[], size_t j,
                           const integers weights[], size_t rows, size_t vectors)
{
    RIDGE_EACH (row, rows) {
        integers values = (integers)broadcast(x[row] + 4 * j);
        RIDGE_EACH (v, vectors)
            DOT("vpdpbusd", sums[row][v], weights[v], values);
    }
}

/* Adds a block's eight quads of whole bytes. The next panel's are `stride` bytes on. */
RIDGE_INLINE void add_bytes(integers sums[][TILE_VECTORS], const char *const x[], const char *quads,
                            size_t stride, size_t rows, size_t vectors)
{
    const char *panels[TILE_PANELS];
    ridge_point_at_rows(panels, quads, stride, vectors / PANEL_VECTORS);
    RIDGE_EACH (j, 8) {
        integers weights[TILE_VECTORS];
        RIDGE_EACH (v, vectors)
            weights[v] = load_integers(((const ridge_quad *)panels[v / PANEL_VECTORS])[j][lane_of(v)]);
        add_quad(sums, x, j, weights, rows, vectors);
    }
}

RIDGE_INLINE void clear_sums(void *sums, size_t rows, size_t panels)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t v = 0; v < panels * PANEL_VECTORS; v++)
            store_integers((float *)sums + sum_at(row, v), (integers){0});
}

#endif
