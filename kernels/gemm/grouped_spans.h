/* One span of a grouped format (grouped.h) against some tokens, on vectors of any width.
 *
 * The including file first defines LANES, GROUPED_ROWS, the vector types `words` and `floats`, load_halves(),
 * floats_of(), multiply_add(), and what grouped_fields.h asks for. It then defines what is declared below. */
#ifndef RIDGE_GEMM_GROUPED_SPANS_H
#define RIDGE_GEMM_GROUPED_SPANS_H

#include "kernels/gemm/grouped_fields.h"
#include "kernels/gemm/rows.h"
#include "kernels/gemm/stream.h"

/* Codes, as add_products() wants them. */
RIDGE_INLINE words operand_of(words codes, const ridge_grouping *g);

/* What a run's partial sums start from. */
RIDGE_INLINE words first_partial(const ridge_a8_start *start, const ridge_grouping *g);

/* partial plus the products of quad j of a block of activations. */
RIDGE_INLINE words add_products(words partial, words operand, const char *block, size_t j,
                                const ridge_grouping *g);

/* The signed byte i of each lane, as add_run() wants it. */
RIDGE_INLINE words factor_of(words bytes, size_t i, const ridge_grouping *g);

/* A run's partial sums as 32-bit integers, and those times a factor, added to dots. */
RIDGE_INLINE words widened(words partial, const ridge_grouping *g);
RIDGE_INLINE words add_run(words dots, words partial, words factor, const ridge_grouping *g);

/* dots plus each lane's two 16-bit numbers times the two at `pair`. */
RIDGE_INLINE words add_pairs(words dots, words pairs, const int16_t *pair);

enum {
    LANE_VECTORS = RIDGE_PANEL / LANES,                                                 /* in a panel */
    MOST_VECTORS = RIDGE_STREAMS * LANE_VECTORS < 8 ? RIDGE_STREAMS * LANE_VECTORS : 8, /* in a step */
};

/* A span's scales, decoded: rows of 16 lanes. They are d; m if the format has it; a factor for each group;
 * and the mins, two groups to a row. */
typedef words scale_row[LANE_VECTORS];
#define MOST_SCALE_ROWS (2 + 16 + 8)

RIDGE_INLINE size_t factors_row(const ridge_grouping *g)
{
    return 1 + g->mins;
}

RIDGE_INLINE size_t mins_row(const ridge_grouping *g)
{
    return factors_row(g) + g->groups;
}

RIDGE_INLINE size_t scale_rows_of(const ridge_grouping *g)
{
    return mins_row(g) + (g->mins ? g->groups / 2 : 0);
}

RIDGE_INLINE void decode_scales(scale_row *to, const char *span, const ridge_grouping *g)
{
    RIDGE_EACH (v, LANE_VECTORS) {
        const uint16_t *halves = (const uint16_t *)span + v * LANES;
        const floats d = load_halves(halves);
        to[0][v] = (words)d;
        if (g->mins) {
            const floats m = load_halves(halves + RIDGE_PANEL);
            to[1][v] = g->groups ? (words)-m : (words)(m + (float)g->centre * d);
        }
        RIDGE_EACH (i, g->groups / 4) {
            const words subs = subs_of(span, v * LANES, i, g);
            RIDGE_EACH (j, 4)
                to[factors_row(g) + 4 * i + j][v] = factor_of(subs, j, g);
            if (g->mins)
                RIDGE_EACH (odd, 2)
                    to[mins_row(g) + 2 * i + odd][v] = mins_of(span, v * LANES, i, g) >> 8 * odd & 0xff00ff;
        }
    }
}

/* Some tokens and some vectors of outputs. Vectors fill one panel and go on in the next; a step of less than
 * a panel points at its first lane. */
typedef struct {
    const char *x[GROUPED_ROWS]; /* each token's span */
    const char *scales[RIDGE_STREAMS], *codes[RIDGE_STREAMS];
    size_t rows, vectors;
    ridge_ahead *ahead; /* NULL if the codes are packed streams; else they are expanded to operands */
} span_step;

typedef words step_sums[GROUPED_ROWS][MOST_VECTORS];

RIDGE_INLINE size_t panels_in(const span_step *in)
{
    return ridge_div_up(in->vectors, LANE_VECTORS);
}

RIDGE_INLINE const char *scales_at(const span_step *in, size_t v)
{
    return in->scales[v / LANE_VECTORS] + v % LANE_VECTORS * sizeof(words);
}

RIDGE_INLINE words scale_in(const char *scales, size_t row)
{
    return load_words(scales + row * sizeof(scale_row));
}

/* Quads j and j + 1 of the block that the step points at. Streams are read a line
 * of each in turn. */
RIDGE_INLINE void add_two_quads(step_sums partial, span_step *in, size_t j, const ridge_grouping *g)
{
    const size_t lines = g->bits;
    RIDGE_EACH (pair, in->vectors / 2) {
        RIDGE_EACH (quad, 2) {
            words operands[2];
            RIDGE_EACH (i, 2) {
                const size_t v = 2 * pair + i, lane = v % LANE_VECTORS * LANES;
                const char **block = &in->codes[v / LANE_VECTORS];
                if (!in->ahead && quad == 0 && lane == 0) {
                    const size_t first = ridge_div_up(j * lines, 8), end = ridge_div_up((j + 2) * lines, 8);
                    *block = ridge_opaque(*block); /* loading a quad again is cheaper than holding it */
                    ridge_stream_prefetch(*block + 64 * first, 64 * (end - first));
                }
                operands[i] = in->ahead ? load_words(*block + (j + quad) * sizeof(ridge_quad) + 4 * lane)
                                        : operand_of(codes_of(*block + 4 * lane, j + quad, g), g);
            }
            RIDGE_EACH (row, in->rows)
                RIDGE_EACH (i, 2)
                    partial[row][2 * pair + i] =
                        add_products(partial[row][2 * pair + i], operands[i], in->x[row], j + quad, g);
        }
    }
}

/* Adds block b of the span to dots, and moves the step past it. */
RIDGE_INLINE void add_group_block(step_sums dots, span_step *in, size_t b, const ridge_grouping *g)
{
    const size_t runs = RIDGE_BLOCK / g->run, to_starts = g->span - b * RIDGE_BLOCK;
    RIDGE_EACH (r, runs) {
        step_sums partial;
        RIDGE_EACH (row, in->rows)
            RIDGE_EACH (v, in->vectors)
                partial[row][v] =
                    first_partial((const ridge_a8_start *)(in->x[row] + to_starts) + 2 * b + r, g);
        RIDGE_EACH (j, g->run / 8)
            add_two_quads(partial, in, r * g->run / 4 + 2 * j, g);
        RIDGE_EACH (v, in->vectors) {
            const size_t factor = factors_row(g) + (g->groups == 16 ? 2 * b + r : b);
            RIDGE_EACH (row, in->rows)
                dots[row][v] =
                    g->groups ? add_run(dots[row][v], partial[row][v], scale_in(scales_at(in, v), factor), g)
                              : widened(partial[row][v], g);
        }
    }
    RIDGE_EACH (row, in->rows)
        in->x[row] = ridge_opaque(in->x[row] + RIDGE_BLOCK);
    RIDGE_EACH (panel, panels_in(in))
        in->codes[panel] += in->ahead ? 8 * sizeof(ridge_quad) : ridge_grouped_block_bytes(g);
}

/* Returns sum plus a span's exact dots, scaled, and its minimums. scales are a vector's, and x the span's. */
RIDGE_INLINE floats add_scaled(floats sum, words dots, const char *scales, const char *x,
                               const ridge_grouping *g)
{
    const ridge_a8_sums32 *narrow = (const ridge_a8_sums32 *)x;
    const ridge_a8_sums256 *wide = (const ridge_a8_sums256 *)x;
    const float scale = g->groups ? wide->scale : narrow->scale;
    sum = multiply_add(floats_of(dots), (floats)scale_in(scales, 0) * scale, sum);
    if (!g->mins)
        return sum;
    if (!g->groups)
        return multiply_add((floats)scale_in(scales, 1), narrow->sum - (floats){0}, sum);
    words mins = {0};
    RIDGE_EACH (i, g->groups / 2)
        mins = add_pairs(mins, scale_in(scales, mins_row(g) + i),
                         (g->groups == 16 ? wide->sums16 : wide->sums32) + 2 * i);
    return multiply_add(floats_of(mins), (floats)scale_in(scales, 1) * scale, sum);
}

RIDGE_INLINE size_t activation_bytes(const ridge_grouping *g)
{
    return g->groups ? sizeof(ridge_a8_sums256) : sizeof(ridge_a8_sums32);
}

/* Adds the span to sums[row * stride + vector], and moves the step's tokens and codes past it. */
RIDGE_INLINE void add_group_span(floats *sums, size_t stride, span_step *in, const ridge_grouping *g)
{
    step_sums dots;
    RIDGE_EACH (row, in->rows)
        RIDGE_EACH (v, in->vectors)
            dots[row][v] = (words){0};
    _Pragma("GCC unroll 1") for (size_t b = 0; b < g->span / RIDGE_BLOCK; b++)
    {
        if (in->ahead)
            RIDGE_EACH (panel, panels_in(in))
                ridge_ahead_step(in->ahead);
        add_group_block(dots, in, b, g);
    }
    RIDGE_EACH (row, in->rows) {
        RIDGE_EACH (v, in->vectors) {
            sums[row * stride + v] =
                add_scaled(sums[row * stride + v], dots[row][v], scales_at(in, v), in->x[row] - g->span, g);
        }
        in->x[row] += activation_bytes(g) - g->span;
    }
}

#endif
