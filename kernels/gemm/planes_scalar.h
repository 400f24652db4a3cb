/* int8 weights against activations with one scale a span, in plain C. These give the bits of the AMX
 * variants, so any CPU can measure what those do to a model. */
#ifndef RIDGE_GEMM_PLANES_SCALAR_H
#define RIDGE_GEMM_PLANES_SCALAR_H

#include "kernels/formats/a8x2.h"
#include "kernels/gemm/kernel.h"

/* Zeros fill the last span. A dot product of constant length is one that compilers vectorize. */
typedef struct {
    float scale[RIDGE_PANEL];
    int16_t q[RIDGE_PANEL][RIDGE_INT4_SPAN];
} widened_span;

static inline size_t widened_bytes(size_t k)
{
    return ridge_div_up(k, RIDGE_INT4_SPAN) * sizeof(widened_span);
}

static inline void widen_panel(void *dst, const void *panel, const ridge_matrix *w)
{
    const ridge_int8_panel *from = panel;
    widened_span *to = memset(dst, 0, widened_bytes(w->cols));
    for (size_t first = 0; first < w->cols; first += RIDGE_INT4_SPAN, to++) {
        memcpy(to->scale, from->scale, sizeof to->scale);
        for (size_t i = first; i < ridge_min(w->cols, first + RIDGE_INT4_SPAN); i++)
            for (size_t lane = 0; lane < RIDGE_PANEL; lane++)
                to->q[lane][i - first] = (int16_t)(from->quads[i / 4][lane][i % 4] - 128);
    }
}

static inline void add_widened(float *sums, const int16_t x[RIDGE_INT4_SPAN], float scale,
                               const widened_span *w)
{
    for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
        int32_t dot = 0;
        for (size_t i = 0; i < RIDGE_INT4_SPAN; i++)
            dot += x[i] * w->q[lane][i];
        sums[lane] = fmaf((float)dot, w->scale[lane] * scale, sums[lane]);
    }
}

RIDGE_INLINE void many_widened(const ridge_gemm_tile *tile, size_t planes)
{
    for (size_t row = 0; row < tile->rows; row++) {
        const char *x = tile->x + row * tile->x_stride;
        float *sums =
            memset(tile->sums + row * RIDGE_GEMM_SUMS_STRIDE, 0, tile->panels * RIDGE_PANEL * sizeof *sums);
        for (size_t s = 0, first = 0; first < tile->k; s++, first += RIDGE_INT4_SPAN) {
            int16_t codes[RIDGE_INT4_SPAN] = {0};
            for (size_t i = 0; i < ridge_min(RIDGE_INT4_SPAN, tile->k - first); i++)
                codes[i] = (int16_t)ridge_planes_code(x, tile->k, first + i, planes);
            for (size_t panel = 0; panel < tile->panels; panel++)
                add_widened(sums + panel * RIDGE_PANEL, codes,
                            ridge_planes_span(x, tile->k, s, planes)->scale,
                            (const widened_span *)(tile->w + panel * tile->w_stride) + s);
        }
    }
}

#endif
