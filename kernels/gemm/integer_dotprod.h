/* The loops of the NEON integer variants. The including file defines the four functions declared below, and
 * gets few(), many() and expand().
 *
 * A quarter of a quad is one vector: four codes of four outputs. SDOT multiplies it by one element of a
 * vector of activations, so a token's block is two loads and no broadcast. Both operands are signed, so the
 * packed weights lose their offset first: in registers for a few tokens, and once into an expanded panel for
 * many.
 *
 * The tile is 4 tokens by 16 outputs: 16 accumulators, 8 vectors of activations, and the 4 integer sums of
 * one quarter. A block is 128 SDOTs for 40 loads. */
#ifndef RIDGE_GEMM_INTEGER_DOTPROD_H
#define RIDGE_GEMM_INTEGER_DOTPROD_H

#include "kernels/formats/a8.h"
#include "kernels/gemm/dotprod.h"
#include "kernels/gemm/stream.h"

#define TILE_ROWS 4
#define FEW_ROWS (2 * TILE_ROWS)
#define SPAN_BLOCKS (RIDGE_INT4_SPAN / RIDGE_BLOCK)

typedef struct {
    float scales[RIDGE_PANEL];
    ridge_quad quads[8]; /* signed */
} expanded_slice;

/* One block of a panel. */
typedef struct {
    const void *scales;
    const ridge_quad *quads;
    const uint8_t *subs; /* int4's */
    bool expanded;
} slice;

/* Block b of a packed panel. */
RIDGE_INLINE slice packed_slice(const char *panel, size_t k, size_t b);

/* Quarter v of its quads j and j + 4, as signed bytes, and of its scales. */
RIDGE_INLINE int8x16x2_t packed_codes(slice w, size_t j, size_t v);
RIDGE_INLINE float32x4_t packed_scales(slice w, size_t v);

/* Blocks [first, end) of some tokens against one panel. Sums rest in memory between turns. */
typedef struct {
    float *sums;
    const char *x, *panel;
    size_t x_stride, k, first, end;
    ridge_ahead *ahead; /* NULL if the panel is packed; else it is expanded */
} turn;

RIDGE_INLINE void take_turn(turn t, size_t rows);

/* Block b, having asked for weights that come later. */
RIDGE_INLINE slice next_slice(turn t, size_t b, size_t packed_bytes)
{
    if (t.ahead) {
        const expanded_slice *at = opaque((const expanded_slice *)t.panel + b);
        ridge_ahead_step(t.ahead);
        return (slice){at->scales, at->quads, NULL, true};
    }
    slice w = packed_slice(t.panel, t.k, b);
    w.quads = opaque(w.quads);
    ridge_stream_prefetch((const char *)w.quads, packed_bytes);
    return w;
}

RIDGE_INLINE int8x16_t load_quarter(const ridge_quad *quads, size_t j, size_t v)
{
    return vld1q_s8((const int8_t *)quads + j * sizeof(ridge_quad) + 16 * v);
}

RIDGE_INLINE int8x16x2_t load_quarters(const ridge_quad *quads, size_t j, size_t v)
{
    return (int8x16x2_t){{load_quarter(quads, j, v), load_quarter(quads, j + 4, v)}};
}

/* From bytes that hold q + 128. */
RIDGE_INLINE int8x16x2_t flipped_quarters(const ridge_quad *quads, size_t j, size_t v)
{
    int8x16x2_t w = load_quarters(quads, j, v);
    return (int8x16x2_t){{veorq_s8(w.val[0], vdupq_n_s8(-128)), veorq_s8(w.val[1], vdupq_n_s8(-128))}};
}

RIDGE_INLINE float32x4_t scales_of(slice w, size_t v)
{
    return w.expanded ? vld1q_f32((const float *)w.scales + 4 * v) : packed_scales(w, v);
}

RIDGE_INLINE void load_activations(int8x16_t x[][2], const char *codes, size_t x_stride, size_t rows)
{
    RIDGE_EACH (row, rows)
        RIDGE_EACH (i, 2)
            x[row][i] = vld1q_s8((const int8_t *)codes + row * x_stride + 16 * i);
}

/* Adds each token's block, times quarter v of the slice, to sums[row]. */
RIDGE_INLINE void dot_quarter(int32x4_t sums[], int8x16_t x[][2], slice w, size_t v, size_t rows)
{
    RIDGE_EACH (j, 4) {
        int8x16x2_t codes = w.expanded ? load_quarters(w.quads, j, v) : packed_codes(w, j, v);
        RIDGE_EACH (i, 2)
            RIDGE_EACH (row, rows)
                sums[row] = dot_element(sums[row], codes.val[i], x[row][i], j);
    }
}

RIDGE_INLINE float *sums_at(turn t, size_t row, size_t v)
{
    return t.sums + row * RIDGE_GEMM_SUMS_STRIDE + 4 * v;
}

RIDGE_INLINE turn turn_of(const ridge_gemm_tile *tile, size_t row, size_t panel, size_t first, size_t blocks)
{
    return (turn){.sums = tile->sums + row * RIDGE_GEMM_SUMS_STRIDE + panel * RIDGE_PANEL,
                  .x = tile->x + row * tile->x_stride,
                  .panel = tile->w + panel * tile->w_stride,
                  .x_stride = tile->x_stride,
                  .k = tile->k,
                  .first = first,
                  .end = ridge_min(first + blocks, tile->k / RIDGE_BLOCK)};
}

/* Streams take turns of one span, which a second tile of tokens finds in L1. */
static void few(const ridge_gemm_tile *tile)
{
    for (size_t first = 0; first < tile->k / RIDGE_BLOCK; first += SPAN_BLOCKS)
        for (size_t panel = 0; panel < tile->panels; panel++)
            for (size_t row = 0; row < tile->rows; row += TILE_ROWS)
                RIDGE_WITH_COUNT_4(ridge_min(TILE_ROWS, tile->rows - row), take_turn,
                                   turn_of(tile, row, panel, first, SPAN_BLOCKS));
}

static void many(const ridge_gemm_tile *tile)
{
    const size_t blocks = tile->k / RIDGE_BLOCK;
    ridge_ahead ahead = ridge_ahead_over(tile, tile->panels * blocks);
    for (size_t panel = 0; panel < tile->panels; panel++) {
        turn whole = turn_of(tile, 0, panel, 0, blocks);
        whole.ahead = &ahead;
        RIDGE_WITH_COUNT_4(tile->rows, take_turn, whole);
    }
}

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    expanded_slice *to = dst;
    for (size_t b = 0; b < w->cols / RIDGE_BLOCK; b++, to++) {
        slice from = packed_slice(panel, w->cols, b);
        RIDGE_EACH (v, 4) {
            vst1q_f32(to->scales + 4 * v, packed_scales(from, v));
            RIDGE_EACH (j, 4) {
                int8x16x2_t codes = packed_codes(from, j, v);
                RIDGE_EACH (i, 2)
                    vst1q_s8((int8_t *)to->quads[j + 4 * i] + 16 * v, codes.val[i]);
            }
        }
    }
}

static size_t expanded_bytes(size_t k)
{
    return k / RIDGE_BLOCK * sizeof(expanded_slice);
}

#endif
