/* What the AVX2 integer variants share: the loops around one block of 32.
 *
 * The tile is 4 tokens by 16 outputs. That is 8 registers of integer sums, 2 of weights and a broadcast of
 * four activation bytes, with 6 loads for 16 operations. Larger tiles measured no faster. */
#ifndef RIDGE_GEMM_INTEGER_AVX2_H
#define RIDGE_GEMM_INTEGER_AVX2_H

#include "kernels/core/avx2.h"
#include "kernels/formats/a8.h"
#include "kernels/gemm/rows.h"
#include "kernels/gemm/stream.h"

#define TILE_ROWS 4
#define FEW_ROWS (2 * TILE_ROWS)

/* Adds a block x[row] of each token, times one slice of a panel, to acc[row][outputs 0-7 or 8-15]. */
typedef void add_block(__m256 acc[][2], const char *const x[], const char *slice, size_t rows);

/* Turns a finished accumulator into products. v is 0 or 1, as above. */
typedef __m256 scale_sums(__m256 acc, const char *x, size_t k, const char *panel, size_t v);

/* How to walk a panel: a header, then a slice for each block. */
typedef struct {
    size_t header_bytes, slice_bytes;
} panel_shape;

/* sum += pairs of (unsigned weight * signed activation), in 16 bits. This is assembly because compilers
 * reassociate integer sums, and then run out of registers. */
RIDGE_INLINE __m256i add_pairs(__m256i sum, __m256i weights, __m256i values)
{
    __m256i pairs;
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                     : "+x"(sum), "=&x"(pairs)
                     : "x"(weights), "x"(values));
    return sum;
}

/* Adds quad j of a block, for every token. */
RIDGE_INLINE void add_quad(__m256i sums[][2], const char *const x[], size_t j, __m256i low, __m256i high,
                           size_t rows)
{
    RIDGE_EACH (row, rows) {
        __m256i values = broadcast_32(x[row] + 4 * j);
        sums[row][0] = add_pairs(sums[row][0], low, values);
        sums[row][1] = add_pairs(sums[row][1], high, values);
    }
}

RIDGE_INLINE void start_sums(__m256i sums[][2], const char *const x[], size_t rows)
{
    RIDGE_EACH (row, rows)
        sums[row][0] = sums[row][1] = broadcast_32(x[row] + offsetof(ridge_a8_block, start));
}

/* Adds a block's eight quads of whole bytes. The 16-bit sums may wrap on the way, so long as they end in
 * range. */
RIDGE_INLINE void add_bytes(__m256i sums[][2], const char *const x[], const char *quads, size_t rows)
{
    RIDGE_EACH (j, 8)
        add_quad(sums, x, j, load_256(quads + 64 * j), load_256(quads + 64 * j + 32), rows);
}

RIDGE_INLINE __m256i nibbles(const void *at, bool high)
{
    __m256i bytes = load_256(at);
    return _mm256_and_si256(high ? _mm256_srli_epi16(bytes, 4) : bytes, _mm256_set1_epi8(15));
}

/* The same, from four quads of nibbles. */
RIDGE_INLINE void add_nibbles(__m256i sums[][2], const char *const x[], const char *quads, size_t rows)
{
    RIDGE_EACH (j, 4)
        RIDGE_EACH (high, 2)
            add_quad(sums, x, j + 4 * high, nibbles(quads + 64 * j, high), nibbles(quads + 64 * j + 32, high),
                     rows);
}

RIDGE_INLINE void spread_nibbles(ridge_quad to[8], const ridge_quad from[4])
{
    RIDGE_EACH (j, 8)
        RIDGE_EACH (v, 2)
            store_256(to[j][8 * v], nibbles(from[j % 4][8 * v], j >= 4));
}

/* Joins the two halves of a block in 32 bits, and applies the activations' sub-scale on the way. */
RIDGE_INLINE __m256i widen(__m256i sums, const char *block)
{
    return _mm256_madd_epi16(sums, broadcast_32(block + offsetof(ridge_a8_block, sub)));
}

RIDGE_INLINE void add_rows(add_block *add, __m256 acc[][2], const char *x, size_t x_stride, const char *slice,
                           size_t rows)
{
    const char *blocks[TILE_ROWS];
    ridge_point_at_rows(blocks, x, x_stride, rows);
    add(acc, blocks, ridge_opaque(slice), rows);
}

RIDGE_INLINE void store_sums(const ridge_gemm_tile *tile, size_t panel, __m256 acc[][2], scale_sums *scale,
                             size_t row)
{
    RIDGE_EACH (v, 2)
        _mm256_store_ps(
            tile->sums + row * RIDGE_GEMM_SUMS_STRIDE + panel * RIDGE_PANEL + 8 * v,
            scale(acc[row][v], tile->x + row * tile->x_stride, tile->k, tile->w + panel * tile->w_stride, v));
}

/* With `whole`, a whole tile of tokens goes before the given rows, while the slice is in L1. */
RIDGE_INLINE void few_rows(ridge_gemm_tile tile, panel_shape shape, add_block *add, scale_sums *scale,
                           bool whole, size_t rows)
{
    const size_t first = whole ? TILE_ROWS : 0;
    __m256 acc[RIDGE_STREAMS][FEW_ROWS][2];
    RIDGE_EACH (panel, RIDGE_STREAMS)
        RIDGE_EACH (row, first + rows)
            acc[panel][row][0] = acc[panel][row][1] = _mm256_setzero_ps();

    for (size_t b = 0; b < tile.k / RIDGE_BLOCK; b++) {
        const char *x = tile.x + b * sizeof(ridge_a8_block);
        const char *slice = tile.w + shape.header_bytes + b * shape.slice_bytes;
        for (size_t panel = 0; panel < tile.panels; panel++, slice += tile.w_stride) {
            ridge_stream_prefetch(slice, shape.slice_bytes);
            if (whole)
                add_rows(add, acc[panel], x, tile.x_stride, slice, TILE_ROWS);
            add_rows(add, acc[panel] + first, x + first * tile.x_stride, tile.x_stride, slice, rows);
        }
    }
    for (size_t panel = 0; panel < tile.panels; panel++)
        for (size_t row = 0; row < first + rows; row++)
            store_sums(&tile, panel, acc[panel], scale, row);
}

RIDGE_INLINE void few_integers(const ridge_gemm_tile *tile, panel_shape shape, add_block *add,
                               scale_sums *scale)
{
    if (tile->rows <= TILE_ROWS)
        RIDGE_WITH_COUNT_4(tile->rows, few_rows, *tile, shape, add, scale, false);
    else
        RIDGE_WITH_COUNT_4(tile->rows - TILE_ROWS, few_rows, *tile, shape, add, scale, true);
}

RIDGE_INLINE void many_rows(ridge_gemm_tile tile, panel_shape shape, add_block *add, scale_sums *scale,
                            size_t rows)
{
    const size_t blocks = tile.k / RIDGE_BLOCK;
    ridge_ahead ahead = ridge_ahead_over(&tile, tile.panels * blocks);
    for (size_t panel = 0; panel < tile.panels; panel++) {
        __m256 acc[TILE_ROWS][2];
        RIDGE_EACH (row, rows)
            acc[row][0] = acc[row][1] = _mm256_setzero_ps();
        const char *slice = tile.w + panel * tile.w_stride + shape.header_bytes;
        for (size_t b = 0; b < blocks; b++, slice += shape.slice_bytes) {
            ridge_ahead_step(&ahead);
            add_rows(add, acc, tile.x + b * sizeof(ridge_a8_block), tile.x_stride, slice, rows);
        }
        RIDGE_EACH (row, rows)
            store_sums(&tile, panel, acc, scale, row);
    }
}

RIDGE_INLINE void many_integers(const ridge_gemm_tile *tile, panel_shape shape, add_block *add,
                                scale_sums *scale)
{
    RIDGE_WITH_COUNT_4(tile->rows, many_rows, *tile, shape, add, scale);
}

#endif
