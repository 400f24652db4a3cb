/* The formats of a Q4_K_M file on AMX.
 *
 * In q4_k and q6_k, a code times its sub takes 14 bits. Its high byte goes in the left tiles and its low byte
 * in the right, so a span is four steps at full depth and one rescale, at half of the matrix unit's peak.
 * q5_0 has a scale for every 32 weights, and so runs as q4_0 does. */
#include "kernels/gemm/blocks_amx.h"
#include "kernels/gemm/grouped_vnni.h"

#define Q4_K (&ridge_groupings[GROUPED_q4_k])
#define Q6_K (&ridge_groupings[GROUPED_q6_k])
#define Q5_0 (&ridge_groupings[GROUPED_q5_0])

enum {
    LIFT = 4096,          /* makes every product of a sub and a centred code unsigned */
    PLANE_ROWS = 256 / 4, /* the quads of one byte of a span */
    STEPS = 256 / AMX_BYTES,
};

/* An expanded span is its decoded scales, its high bytes, and its low bytes. */
RIDGE_INLINE size_t split_span_bytes(const ridge_grouping *g)
{
    return (scale_rows_of(g) + 2 * PLANE_ROWS) * sizeof(scale_row);
}

/* The even or the odd codes of a quad, each as the 16 bits of sub * (code - centre) + LIFT. */
RIDGE_INLINE words products_of(words codes, words subs, const ridge_grouping *g)
{
    const __m512i centred =
        _mm512_sub_epi16((__m512i)(codes & 0xff00ff), _mm512_set1_epi16((short)g->centre));
    return (words)_mm512_add_epi16(_mm512_mullo_epi16(centred, (__m512i)subs), _mm512_set1_epi16(LIFT));
}

RIDGE_INLINE void split(scale_row *to, const char *from, size_t k, const ridge_grouping *g)
{
    for (; k; k -= g->span, to += split_span_bytes(g) / sizeof *to) {
        decode_scales(to, from, g);
        from += ridge_grouped_header_bytes(g);
        scale_row *high = to + scale_rows_of(g), *low = high + PLANE_ROWS;
        for (size_t b = 0; b < 8; b++, from += ridge_grouped_block_bytes(g)) {
            RIDGE_EACH (j, 8) {
                const words sub = to[factors_row(g) + (g->groups == 16 ? 2 * b + j / 4 : b)][0];
                const words subs = (sub & 0xffff) | sub << 16, codes = codes_of(from, j, g);
                const words even = products_of(codes, subs, g), odd = products_of(codes >> 8, subs, g);
                high[8 * b + j][0] = (even >> 8 & 0xff00ff) | (odd & 0xff00ff00);
                low[8 * b + j][0] = (even & 0xff00ff) | (odd << 8 & 0xff00ff00);
            }
        }
    }
}

/* A span's integer sums, which wait to be scaled while the matrix unit works on the next. */
typedef struct {
    integers (*dots)[2];
    const char *scales, *x;
    float *sums;
    size_t row; /* rows before it are done */
} waiting_span;

RIDGE_INLINE void scale_waiting(waiting_span *w, const ridge_gemm_tile *tile, size_t count,
                                const ridge_grouping *g)
{
    for (size_t end = ridge_min(tile->rows, w->row + count); w->row < end; w->row++) {
        const char *x = w->x + w->row * tile->x_stride;
        const words dots = (words)join_planes(w->dots[w->row][0], w->dots[w->row][1]) -
                           (uint32_t)(LIFT * ((const ridge_a8_sums256 *)x)->total);
        floats *sum = (floats *)(w->sums + w->row * RIDGE_GEMM_SUMS_STRIDE);
        *sum = add_scaled(*sum, dots, w->scales, x, g);
    }
}

RIDGE_INLINE void many_split(ridge_gemm_tile tile, const ridge_grouping *g)
{
    const amx_extent extent = {.tall = tile.rows > AMX_ROWS, .wide = true};
    ridge_ahead ahead = ridge_ahead_over(&tile, tile.k / AMX_BYTES * tile.panels);
    integers dots[2 * AMX_ROWS][2];
    waiting_span waiting = {.row = tile.rows};
    clear_sums(tile.sums, tile.rows, tile.panels);

    for (size_t s = 0; s < tile.k / g->span; s++) {
        for (size_t panel = 0; panel < tile.panels; panel++) {
            const char *x = tile.x + s * activation_bytes(g);
            const char *w = tile.w + panel * tile.w_stride + s * split_span_bytes(g);
            amx_operands in = {x, tile.x_stride, AMX_ROWS * tile.x_stride,
                               w + scale_rows_of(g) * sizeof(scale_row), PLANE_ROWS * sizeof(scale_row)};
            amx_zero();
            for (size_t step = 0; step < STEPS; step++, in.x += AMX_BYTES, in.w += AMX_TILE_BYTES) {
                amx_step(AMX_INT8, extent, in);
                prefetch_step(&ahead);
                scale_waiting(&waiting, &tile, 2 * AMX_ROWS / STEPS, g);
            }
            amx_store(dots, sizeof dots[0], extent);
            waiting = (waiting_span){dots, w, x, tile.sums + panel * RIDGE_PANEL, 0};
        }
    }
    scale_waiting(&waiting, &tile, tile.rows, g);
}

#define SPLIT_FUNCTIONS(weights, g)                                                                          \
    static void many_##weights(const ridge_gemm_tile *tile)                                                  \
    {                                                                                                        \
        many_split(*tile, g);                                                                                \
    }                                                                                                        \
    static void expand_##weights(void *dst, const void *panel, const ridge_matrix *w)                        \
    {                                                                                                        \
        split(dst, panel, w->cols, g);                                                                       \
    }                                                                                                        \
    static size_t expanded_bytes_##weights(size_t k)                                                         \
    {                                                                                                        \
        return k / 256 * split_span_bytes(g);                                                                \
    }
SPLIT_FUNCTIONS(q4_k, Q4_K)
SPLIT_FUNCTIONS(q6_k, Q6_K)

RIDGE_INLINE floats add_q5_0(floats sum, integers dots, floats d, const char *x, size_t k, size_t b)
{
    (void)k;
    const ridge_a8_sums32 *span = (const ridge_a8_sums32 *)x + b;
    return multiply_add(floats_of((words)dots + first_partial(span->starts, Q5_0)), d * span->scale, sum);
}

static void many_q5_0(const ridge_gemm_tile *tile)
{
    many_tiles(*tile, (amx_recipe){.span = RIDGE_BLOCK,
                                   .depth = RIDGE_BLOCK,
                                   .x_step = activation_bytes(Q5_0),
                                   .w_step = expanded_span_bytes(Q5_0),
                                   .own_scales = true,
                                   .planes = 1,
                                   .add = add_q5_0});
}

static void expand_q5_0(void *dst, const void *panel, const ridge_matrix *w)
{
    expand_grouped(dst, panel, w->cols, Q5_0);
}

static size_t expanded_bytes_q5_0(size_t k)
{
    return k / RIDGE_BLOCK * expanded_span_bytes(Q5_0);
}

#define VARIANT(weights, span, tile, entry, about)                                                           \
    const ridge_gemm_kernel ridge_gemm_##weights##_amx_##tile = {                                            \
        .variant = {.name = "gemm_" #weights "_amx_" #tile,                                                  \
                    .summary = (about),                                                                      \
                    .kind = RIDGE_KERNEL_GEMM,                                                               \
                    .format = &ridge_format_##weights,                                                       \
                    .needs = AMX_NEEDS,                                                                      \
                    .priority = 40,                                                                          \
                    .untimed = true},                                                                        \
        .layout = &ridge_layout_grouped,                                                                     \
        .activations = &ridge_format_a8_sums##span,                                                          \
        .arith = RIDGE_ARITH_INT8,                                                                           \
        .few = ridge_gemm_##weights##_avx512vnni_few,                                                        \
        .few_rows = TUNED_FEW_ROWS,                                                                          \
        .many = many_##weights,                                                                              \
        .many_rows = 2 * AMX_ROWS,                                                                           \
        .expand = expand_##weights,                                                                          \
        .expanded_bytes = expanded_bytes_##weights,                                                          \
        .enter = (entry),                                                                                    \
        AMX_GEMM_FIELDS,                                                                                     \
    };
VARIANT(q4_k, 256, 32x16, enter_full_depth,
        "tdpbsud on two bytes of each weight, with a rescale for every 256")
VARIANT(q6_k, 256, 32x16, enter_full_depth,
        "tdpbsud on two bytes of each weight, with a rescale for every 256")
VARIANT(q5_0, 32, 32x32, enter_half_depth, "tdpbsud at half depth, with a rescale for every 32")
