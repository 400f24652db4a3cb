/* AMX for int8 weights, straight from their packed panels and at full depth, against one plane of bytes
 * (a8_span) or two (a8x2). A few tokens take VNNI. */
#ifndef RIDGE_GEMM_PLANES_AMX_H
#define RIDGE_GEMM_PLANES_AMX_H

#include "kernels/gemm/integer_amx.h"

/* With nothing to expand, tiles pay sooner than for the other formats. */
#define PLANES_FEW_ROWS 4

#define PLANES_RECIPE(count, function)                                                                       \
    ((amx_recipe){.span = RIDGE_INT4_SPAN,                                                                   \
                  .depth = AMX_BYTES,                                                                        \
                  .x_step = RIDGE_INT4_SPAN,                                                                 \
                  .w_step = RIDGE_INT4_SPAN * RIDGE_PANEL,                                                   \
                  .planes = (count),                                                                         \
                  .add = (function)})

/* Sums a span of every stream, at once. Streams that the tile lacks repeat its last. */
RIDGE_INLINE void sum_streams(integers dots[][2][RIDGE_STREAMS], const ridge_gemm_tile *tile, size_t first,
                              size_t row, size_t planes, size_t rows)
{
    const char *w[RIDGE_STREAMS], *x = tile->x + row * tile->x_stride;
    RIDGE_EACH (p, RIDGE_STREAMS)
        w[p] = tile->w + ridge_min(p, tile->panels - 1) * tile->w_stride + sizeof(ridge_int8_panel);
    for (size_t i = first; i < ridge_min(tile->k, first + RIDGE_INT4_SPAN); i += 4) {
        integers weights[RIDGE_STREAMS];
        RIDGE_EACH (p, RIDGE_STREAMS) {
            ridge_stream_prefetch(w[p] + i * RIDGE_PANEL, sizeof(ridge_quad));
            weights[p] = load_integers(w[p] + i * RIDGE_PANEL);
        }
        RIDGE_EACH (r, rows) {
            RIDGE_EACH (plane, planes) {
                integers values = (integers)broadcast(x + r * tile->x_stride + plane * tile->k + i);
                RIDGE_EACH (p, RIDGE_STREAMS)
                    DOT("vpdpbusd", dots[r][plane][p], weights[p], values);
            }
        }
    }
}

RIDGE_INLINE void add_rows(const ridge_gemm_tile *tile, size_t s, size_t row, size_t planes, size_t rows)
{
    integers dots[2][2][RIDGE_STREAMS] = {0};
    sum_streams(dots, tile, s * RIDGE_INT4_SPAN, row, planes, rows);
    RIDGE_EACH (r, rows) {
        const ridge_a8_span *span =
            ridge_planes_span(tile->x + (row + r) * tile->x_stride, tile->k, s, planes);
        floats *sums = (floats *)(tile->sums + sum_at(row + r, 0));
        RIDGE_EACH (p, RIDGE_STREAMS)
            if (p < tile->panels)
                sums[p] =
                    add_span(sums[p], planes == 2 ? join_planes(dots[r][0][p], dots[r][1][p]) : dots[r][0][p],
                             _mm512_loadu_ps(tile->w + p * tile->w_stride), span);
    }
}

/* Two tokens at a time, which with two planes is 16 registers of sums. */
RIDGE_INLINE void few_planes(ridge_gemm_tile tile, size_t planes)
{
    clear_sums(tile.sums, tile.rows, tile.panels);
    for (size_t s = 0; s * RIDGE_INT4_SPAN < tile.k; s++) {
        size_t row = 0;
        for (; row + 2 <= tile.rows; row += 2)
            add_rows(&tile, s, row, planes, 2);
        if (row < tile.rows)
            add_rows(&tile, s, row, planes, 1);
    }
}

#endif
