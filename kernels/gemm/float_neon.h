/* What the NEON variants for f32, f16 and bf16 share. All multiply in f32. */
#ifndef RIDGE_GEMM_FLOAT_NEON_H
#define RIDGE_GEMM_FLOAT_NEON_H

#include "kernels/core/panel_neon.h"
#include "kernels/gemm/portable.h"
#include "kernels/gemm/stream.h"

/* A `many` for f32 panels, of up to PANEL_MAX_ROWS rows. */
void ridge_gemm_f32_neon_tile(const ridge_gemm_tile *tile);

/* Steps [first, first + steps) of one panel. */
RIDGE_INLINE panel_product product_of(const ridge_gemm_tile *tile, size_t panel, size_t first, size_t steps,
                                      element type)
{
    return (panel_product){.out = tile->sums + panel * RIDGE_PANEL,
                           .x = (const float *)tile->x + first,
                           .w = tile->w + panel * tile->w_stride + first * RIDGE_PANEL * element_bytes(type),
                           .out_stride = RIDGE_GEMM_SUMS_STRIDE,
                           .x_stride = tile->x_stride / sizeof(float),
                           .k = steps,
                           .resume = first != 0};
}

/* Streams take turns of eight cache lines. Their sums rest in the tile meanwhile. */
RIDGE_INLINE void few_floats(const ridge_gemm_tile *tile, element type, size_t rows)
{
    const size_t turn_bytes = 512, turn = turn_bytes / RIDGE_PANEL / element_bytes(type);
    for (size_t first = 0; first < tile->k; first += turn) {
        for (size_t panel = 0; panel < tile->panels; panel++) {
            panel_product product = product_of(tile, panel, first, ridge_min(turn, tile->k - first), type);
            ridge_stream_prefetch(product.w, turn_bytes);
            panel_multiply(product, type, 1, rows);
        }
    }
}

RIDGE_INLINE void widen_panel(float *dst, const char *panel, size_t k, element type)
{
    for (; k; k--, dst += RIDGE_PANEL, panel += RIDGE_PANEL * element_bytes(type))
        RIDGE_EACH (v, 4)
            vst1q_f32(dst + 4 * v, load_elements(panel + 4 * v * element_bytes(type), type));
}

#endif
