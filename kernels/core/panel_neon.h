/* The float micro-kernel of NEON: a few rows of floats times panels of [k][16] weights. GEMM and attention
 * both use it. Each sum is one chain of fused multiply-adds along k, whatever the shape of the tile.
 *
 * One load brings four steps of a row, and the multiply-add picks its element, so nothing is broadcast. */
#ifndef RIDGE_CORE_PANEL_NEON_H
#define RIDGE_CORE_PANEL_NEON_H

#include "kernels/core/neon.h"

/* 24 accumulators, 6 rows and a vector of weights fill the registers: rows * panels <= 6. */
#define PANEL_MAX_ROWS 6

typedef enum {
    AS_F32,
    AS_F16,
    AS_BF16
} element;

RIDGE_INLINE size_t element_bytes(element type)
{
    return type == AS_F32 ? 4 : 2;
}

RIDGE_INLINE float32x4_t load_elements(const char *at, element type)
{
    return type == AS_F32 ? vld1q_f32((const float *)at) : type == AS_F16 ? load_f16(at) : load_bf16(at);
}

/* out[row][panel * 16 + lane] becomes, or with `resume` gains, the sum over k of x[row] * w[panel][lane]. */
typedef struct {
    float *out;
    const float *x;
    const char *w;
    size_t out_stride, x_stride; /* floats */
    size_t w_stride;             /* bytes between panels */
    size_t k;
    bool resume;
    /* Every four steps, a line is prefetched from here on. */
    const char *ahead;
    size_t ahead_step;
} panel_product;

/* Adds 1 or 4 steps of k, and moves past them. */
RIDGE_INLINE void panel_steps(float32x4_t acc[][4], panel_product *p, size_t steps, element type,
                              size_t panels, size_t rows)
{
    float32x4_t x[PANEL_MAX_ROWS];
    RIDGE_EACH (row, rows)
        x[row] = steps == 4 ? vld1q_f32(p->x + row * p->x_stride) : vld1q_dup_f32(p->x + row * p->x_stride);
    const char *panel_at[PANEL_MAX_ROWS];
    RIDGE_EACH (panel, panels)
        panel_at[panel] = panel ? opaque(panel_at[panel - 1] + p->w_stride) : p->w;
    RIDGE_EACH (i, steps) {
        RIDGE_EACH (v, 4 * panels) {
            float32x4_t w = load_elements(panel_at[v / 4] + (16 * i + v % 4 * 4) * element_bytes(type), type);
            RIDGE_EACH (row, rows) {
                float32x4_t *sum = &acc[row * panels + v / 4][v % 4];
                *sum = vfmaq_n_f32(*sum, w, x[row][i]);
            }
        }
    }
    p->x = opaque(p->x + steps);
    p->w = opaque(p->w + steps * 16 * element_bytes(type));
}

RIDGE_INLINE void panel_multiply(panel_product p, element type, size_t panels, size_t rows)
{
    float32x4_t acc[PANEL_MAX_ROWS][4];
    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, 4 * panels)
            acc[row * panels + v / 4][v % 4] =
                p.resume ? vld1q_f32(p.out + row * p.out_stride + 4 * v) : vdupq_n_f32(0);
    for (; p.k >= 4; p.k -= 4) {
        if (p.ahead_step) {
            __builtin_prefetch(p.ahead, 0, 2);
            p.ahead += p.ahead_step;
        }
        panel_steps(acc, &p, 4, type, panels, rows);
    }
    for (; p.k; p.k--)
        panel_steps(acc, &p, 1, type, panels, rows);
    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, 4 * panels)
            vst1q_f32(p.out + row * p.out_stride + 4 * v, acc[row * panels + v / 4][v % 4]);
}

#endif
