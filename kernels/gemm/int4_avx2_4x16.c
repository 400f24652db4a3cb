/* A block is summed in 16 bits, as for q4_0. The weights' sub-scales ride on the widening to 32 bits, where a
 * span sums to at most 256 * 128 * 127. So a block takes 18 operations for 256 multiply-adds, and a span one
 * rescale. */
#include "kernels/formats/a8_span.h"
#include "kernels/gemm/integer_avx2.h"

enum {
    SPAN_BLOCKS = RIDGE_INT4_SPAN / RIDGE_BLOCK
};

/* For many tokens, nibbles are spread out once. Every block repeats its span's d, so that all are alike. */
typedef struct {
    uint16_t d[RIDGE_PANEL];
    int16_t subs[RIDGE_PANEL][2];
    ridge_quad quads[8];
} expanded_slice;

/* Eight lanes' sub-scales, as a 16-bit number for each half. */
RIDGE_INLINE __m256i load_subs(const uint8_t *subs)
{
    __m256i bytes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)subs));
    __m256i spread = _mm256_or_si256(bytes, _mm256_slli_epi32(bytes, 12));
    return _mm256_add_epi16(_mm256_and_si256(spread, _mm256_set1_epi16(15)), _mm256_set1_epi16(1));
}

/* Adds block b of some tokens to acc. Its weights are packed in `span`, or else expanded in `slice`. */
RIDGE_INLINE void add_slice(__m256i acc[][2], const ridge_gemm_tile *tile, size_t first_row, size_t b,
                            const ridge_int4_span *span, const expanded_slice *slice, size_t rows)
{
    const char *x[TILE_ROWS];
    __m256i sums[TILE_ROWS][2];
    ridge_point_at_rows(x, tile->x + first_row * tile->x_stride + b * RIDGE_BLOCK, tile->x_stride, rows);
    RIDGE_EACH (row, rows)
        sums[row][0] = sums[row][1] =
            broadcast_32(x[row] + (ridge_a8_starts_at(tile->k, b) - b * RIDGE_BLOCK));
    if (span)
        add_nibbles(sums, x, ridge_opaque((const char *)span->quads[4 * (b % SPAN_BLOCKS)]), rows);
    else
        add_bytes(sums, x, (const char *)slice->quads, rows);
    RIDGE_EACH (v, 2) {
        __m256i subs = span ? load_subs(span->subs[b % SPAN_BLOCKS] + 8 * v) : load_256(slice->subs[8 * v]);
        RIDGE_EACH (row, rows)
            acc[row][v] = _mm256_add_epi32(acc[row][v], _mm256_madd_epi16(sums[row][v], subs));
    }
}

/* Moves a span's integer sums into the tile's floats. */
RIDGE_INLINE void end_span(__m256i acc[][2], const ridge_gemm_tile *tile, size_t panel, size_t s,
                           const uint16_t *d, size_t rows)
{
    RIDGE_EACH (row, rows) {
        __m256 scale = _mm256_set1_ps(ridge_a8_span_of(tile->x + row * tile->x_stride, tile->k, s)->scale);
        RIDGE_EACH (v, 2) {
            float *sum = tile->sums + row * RIDGE_GEMM_SUMS_STRIDE + panel * RIDGE_PANEL + 8 * v;
            _mm256_store_ps(sum, _mm256_fmadd_ps(_mm256_cvtepi32_ps(acc[row][v]),
                                                 _mm256_mul_ps(load_f16(d + 8 * v), scale),
                                                 s ? _mm256_load_ps(sum) : _mm256_setzero_ps()));
            acc[row][v] = _mm256_setzero_si256();
        }
    }
}

RIDGE_INLINE void few_spans(ridge_gemm_tile tile, bool whole, size_t rows)
{
    const size_t first = whole ? TILE_ROWS : 0;
    __m256i acc[RIDGE_STREAMS][FEW_ROWS][2];
    RIDGE_EACH (panel, RIDGE_STREAMS)
        RIDGE_EACH (row, first + rows)
            acc[panel][row][0] = acc[panel][row][1] = _mm256_setzero_si256();

    for (size_t s = 0; s * RIDGE_INT4_SPAN < tile.k; s++) {
        for (size_t b = 0; b < ridge_int4_span_of(tile.w, tile.k, s).blocks; b++) {
            for (size_t panel = 0; panel < tile.panels; panel++) {
                ridge_int4_span span = ridge_int4_span_of(tile.w + panel * tile.w_stride, tile.k, s);
                const size_t share = RIDGE_INT4_PACKED_SPAN / SPAN_BLOCKS;
                ridge_stream_prefetch((const char *)span.d + b * share, share);
                if (whole)
                    add_slice(acc[panel], &tile, 0, s * SPAN_BLOCKS + b, &span, NULL, TILE_ROWS);
                add_slice(acc[panel] + first, &tile, first, s * SPAN_BLOCKS + b, &span, NULL, rows);
            }
        }
        for (size_t panel = 0; panel < tile.panels; panel++)
            end_span(acc[panel], &tile, panel, s,
                     ridge_int4_span_of(tile.w + panel * tile.w_stride, tile.k, s).d, first + rows);
    }
}

static void few(const ridge_gemm_tile *tile)
{
    if (tile->rows <= TILE_ROWS)
        RIDGE_WITH_COUNT_4(tile->rows, few_spans, *tile, false);
    else
        RIDGE_WITH_COUNT_4(tile->rows - TILE_ROWS, few_spans, *tile, true);
}

RIDGE_INLINE void many_spans(ridge_gemm_tile tile, size_t rows)
{
    const size_t blocks = tile.k / RIDGE_BLOCK;
    ridge_ahead ahead = ridge_ahead_over(&tile, tile.panels * blocks);
    __m256i acc[TILE_ROWS][2] = {0};
    for (size_t panel = 0; panel < tile.panels; panel++) {
        const expanded_slice *slices = (const expanded_slice *)(tile.w + panel * tile.w_stride);
        for (size_t first = 0; first < blocks; first += SPAN_BLOCKS) {
            for (size_t b = first; b < ridge_min(blocks, first + SPAN_BLOCKS); b++) {
                ridge_ahead_step(&ahead);
                add_slice(acc, &tile, 0, b, NULL, slices + b, rows);
            }
            end_span(acc, &tile, panel, first / SPAN_BLOCKS, slices[first].d, rows);
        }
    }
}

static void many(const ridge_gemm_tile *tile)
{
    RIDGE_WITH_COUNT_4(tile->rows, many_spans, *tile);
}

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    expanded_slice *to = dst;
    for (size_t s = 0; s * RIDGE_INT4_SPAN < w->cols; s++) {
        ridge_int4_span span = ridge_int4_span_of(panel, w->cols, s);
        for (size_t b = 0; b < span.blocks; b++, to++) {
            store_256(to->d, load_256(span.d));
            RIDGE_EACH (v, 2)
                store_256(to->subs[8 * v], load_subs(span.subs[b] + 8 * v));
            spread_nibbles(to->quads, span.quads + 4 * b);
        }
    }
}

static size_t expanded_bytes(size_t k)
{
    return k / RIDGE_BLOCK * sizeof(expanded_slice);
}

const ridge_gemm_kernel ridge_gemm_int4_avx2_4x16 = {
    .variant = {.name = "gemm_int4_avx2_4x16",
                .summary = "sums a block in 16 bits, and a span in 32",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_int4,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .layout = &ridge_layout_int4,
    .activations = &ridge_format_a8_span,
    .arith = RIDGE_ARITH_INT8_NARROW,
    .few = few,
    .few_rows = FEW_ROWS,
    .streams = RIDGE_STREAMS,
    .many = many,
    .many_rows = TILE_ROWS,
    .expand = expand,
    .expanded_bytes = expanded_bytes,
};
