/* What the integer AMX variants share. Tiles sum a span, the columns under one scale, exactly. The sums then
 * go through memory to the vector unit, which scales them as the VNNI few-token path does, to the bit.
 *
 * A span of x stays in L1 while every panel passes over it. One span's sums are scaled between the products
 * of the next, so that both units work at once. */
#ifndef RIDGE_GEMM_INTEGER_AMX_H
#define RIDGE_GEMM_INTEGER_AMX_H

#include "kernels/formats/a8x2.h"
#include "kernels/gemm/amx.h"
#include "kernels/gemm/vnni.h"

/* Up to here VNNI keeps pace with memory, and needs no expanded weights. */
#define AMX_FEW_ROWS 8

/* A panel starts with 16 float scales and goes on with quads of q + 128, as ridge_int8_panel does. */
typedef struct {
    size_t span, depth;    /* in columns */
    size_t x_step, w_step; /* bytes from one span to the next */
    bool own_scales;       /* every span starts with scales, not just the first */
    size_t planes;         /* with 2, the lower tiles take the low bytes of the same tokens */
    /* Returns sum plus a row's dot products over span s, scaled. */
    floats (*add)(floats sum, integers dots, floats d, const char *x, size_t k, size_t s);
} amx_recipe;

/* The `add` for activations with a scale for every 256. */
RIDGE_INLINE floats add_span(floats sum, integers dots, floats d, const ridge_a8_span *span)
{
    dots = _mm512_add_epi32(dots, _mm512_set1_epi32(span->start));
    return _mm512_fmadd_ps(_mm512_cvtepi32_ps(dots), d * span->scale, sum);
}

RIDGE_INLINE floats add_a8_span(floats sum, integers dots, floats d, const char *x, size_t k, size_t s)
{
    return add_span(sum, dots, d, ridge_a8_span_of(x, k, s));
}

/* The high bytes' sums may wrap here. The total does not. */
RIDGE_INLINE integers join_planes(integers high, integers low)
{
    return _mm512_add_epi32(_mm512_slli_epi32(high, 8), low);
}

/* Integer sums that wait to be scaled. */
typedef struct {
    floats d[2];
    integers (*dots)[2];
    size_t s, panel, row; /* rows before `row` are done */
} waiting_sums;

RIDGE_INLINE void scale_rows(waiting_sums *w, const ridge_gemm_tile *tile, amx_recipe recipe, size_t count)
{
    const bool wide = w->panel + 1 < tile->panels;
    for (size_t end = ridge_min(tile->rows, w->row + count); w->row < end; w->row++) {
        floats *sums = (floats *)(tile->sums + sum_at(w->row, w->panel)), scaled[2];
        RIDGE_EACH (v, 2) {
            integers dots = w->dots[w->row][v];
            if (recipe.planes == 2)
                dots = join_planes(dots, w->dots[AMX_ROWS + w->row][v]);
            scaled[v] = recipe.add(sums[wide ? v : 0], dots, w->d[v], tile->x + w->row * tile->x_stride,
                                   tile->k, w->s);
        }
        sums[0] = scaled[0];
        if (wide)
            sums[1] = scaled[1];
    }
}

/* The last step of a width that is an odd multiple of 32. All eight tiles are taken, so it is a full one, on
 * copies that are padded with zeros. */
static inline void half_step(amx_extent extent, amx_operands in, size_t upper, size_t lower)
{
    _Alignas(64) char x[2 * AMX_ROWS][AMX_BYTES] = {0}, w[2][AMX_TILE_BYTES] = {0};
    for (size_t row = 0; row < upper; row++)
        memcpy(x[row], in.x + row * in.x_stride, AMX_BYTES / 2);
    for (size_t row = 0; row < lower; row++)
        memcpy(x[AMX_ROWS + row], in.x + in.to_lower + row * in.x_stride, AMX_BYTES / 2);
    for (size_t v = 0; v < (extent.wide ? 2 : 1); v++)
        memcpy(w[v], in.w + v * in.to_right, AMX_TILE_BYTES / 2);
    amx_step(AMX_INT8, extent,
             (amx_operands){(const char *)x, AMX_BYTES, AMX_TILE_BYTES, (const char *)w, AMX_TILE_BYTES});
}

RIDGE_INLINE void many_tiles(ridge_gemm_tile tile, amx_recipe recipe)
{
    const size_t upper = ridge_min(tile.rows, AMX_ROWS),
                 lower = recipe.planes == 2 ? upper : tile.rows - upper;
    const size_t rows_a_step = 2 * AMX_ROWS / recipe.planes / (recipe.span / recipe.depth);
    ridge_ahead ahead = ridge_ahead_over(&tile, tile.k / recipe.depth * ridge_div_up(tile.panels, 2));
    integers dots[2 * AMX_ROWS][2];
    waiting_sums waiting = {.dots = dots, .row = tile.rows};
    clear_sums(tile.sums, tile.rows, tile.panels);

    for (size_t s = 0; s * recipe.span < tile.k; s++) {
        for (size_t panel = 0; panel < tile.panels; panel += 2) {
            const amx_extent extent = {lower > 0, panel + 1 < tile.panels};
            const char *w = tile.w + panel * tile.w_stride,
                       *d = w + (recipe.own_scales ? s * recipe.w_step : 0);
            amx_operands in = {tile.x + s * recipe.x_step, tile.x_stride,
                               recipe.planes == 2 ? tile.k : AMX_ROWS * tile.x_stride,
                               w + sizeof(ridge_int8_panel) + s * recipe.w_step, tile.w_stride};
            size_t left = ridge_min(recipe.span, tile.k - s * recipe.span);
            amx_zero();
            for (; left >= recipe.depth; left -= recipe.depth) {
                amx_step(AMX_INT8, extent, in);
                prefetch_step(&ahead);
                scale_rows(&waiting, &tile, recipe, rows_a_step);
                in.x += recipe.depth;
                in.w += recipe.depth * RIDGE_PANEL;
            }
            if (recipe.depth > RIDGE_BLOCK && left)
                half_step(extent, in, upper, lower);
            scale_rows(&waiting, &tile, recipe, tile.rows);
            amx_store(dots, sizeof dots[0], extent);
            waiting =
                (waiting_sums){{_mm512_loadu_ps(d), _mm512_loadu_ps(extent.wide ? d + tile.w_stride : d)},
                               dots,
                               s,
                               panel,
                               0};
        }
    }
    scale_rows(&waiting, &tile, recipe, tile.rows);
}

#endif
