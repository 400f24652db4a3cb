/* Attention on AMX, over a bf16 cache. Up to 32 query rows take their scores, a softmax in place, and the
 * product with the values. Queries and weights enter the products as one bf16 term or two.
 *
 * One head's part of a page is panels of pairs, as tdpbf16ps takes them. With d the head size:
 *
 *   keys    [4 groups of 16 slots][d / 2, with d padded to 32][16 slots][2 elements]
 *   values  [d / 16 groups of 16 elements, with d padded to 16][32 pairs of slots][16 elements][2 slots]
 *
 * Keys go in groups of 32 that start at multiples of 32, and one outside a row's range gets a weight of
 * exactly 0. So a row's result does not depend on its neighbours. */
#ifndef RIDGE_ATTENTION_BF16_AMX_H
#define RIDGE_ATTENTION_BF16_AMX_H

#include "kernels/attention/kernel.h"
#include "kernels/core/amx.h"
#include "kernels/core/avx512.h"
#include "kernels/core/terms_bf16.h"

#define TILE_ROWS (2 * AMX_ROWS)
#define GROUP ((size_t)32)                     /* keys, or elements of a head: one tile's depth */
#define VALUE_PANEL_BYTES (2 * AMX_TILE_BYTES) /* 16 elements of every slot */
#define SPACING                                                                                              \
    (AMX_BYTES / sizeof(float)) /* after each row of a buffer, so that rows share no cache set               \
                                 */

/* A row's scores. Each group's 128 bytes are then overwritten with the terms of its weights. */
typedef float score_row[RIDGE_KEY_TILE + SPACING];

static inline size_t key_panel_bytes(size_t head_dim)
{
    return ridge_div_up(head_dim, GROUP) * AMX_TILE_BYTES;
}

static inline size_t values_at(size_t head_dim)
{
    return RIDGE_PAGE / 16 * key_panel_bytes(head_dim);
}

static inline size_t head_bytes(size_t head_dim)
{
    return values_at(head_dim) + ridge_div_up(head_dim, 16) * VALUE_PANEL_BYTES;
}

/* Up to 32 elements as bf16, with zeros after them. It saturates, for the reason in layout.h. */
static inline __m512i narrow(const float *at, size_t count)
{
    __m512 x[2];
    load_32(x, at, bits_below(count), 0);
    RIDGE_EACH (v, 2)
        x[v] = _mm512_max_ps(_mm512_set1_ps(-RIDGE_BF16_MAX),
                             _mm512_min_ps(_mm512_set1_ps(RIDGE_BF16_MAX), x[v]));
    return round_32(x);
}

static inline void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    char *keys = (char *)head + slot / 16 * key_panel_bytes(head_dim) + slot % 16 * 4;
    for (size_t i = 0; i < head_dim; i += GROUP) {
        uint32_t pairs[GROUP / 2];
        _mm512_storeu_si512(pairs, narrow(k + i, head_dim - i));
        for (size_t j = 0; j < GROUP / 2; j++, keys += AMX_BYTES)
            memcpy(keys, &pairs[j], sizeof pairs[j]);
    }
    char *values = (char *)head + values_at(head_dim) + slot / 2 * AMX_BYTES;
    for (size_t i = 0; i < head_dim; i += 16, values += VALUE_PANEL_BYTES) {
        __m512i even = _mm512_cvtepu16_epi32(_mm512_castsi512_si256(narrow(v + i, head_dim - i)));
        __m512i both = _mm512_or_si512(even, _mm512_slli_epi32(even, 16));
        _mm512_mask_storeu_epi16(values, 0x55555555U << slot % 2, both);
    }
}

/* Every tile is whole. Rows beyond the last query hold whatever the stack did, and their sums are unused. */
static inline void enter(void)
{
    amx_configure(AMX_ROWS, AMX_ROWS, AMX_BYTES);
}

/* A bit for each key of a group that lies in the range. */
RIDGE_INLINE uint32_t keys_within(ridge_key_range range, size_t group)
{
    return bits_below(ridge_max(range.end, group) - group) &
           ~bits_below(ridge_max(range.begin, group) - group);
}

RIDGE_INLINE void score(score_row scores[], const ridge_attention_tile *tile, ridge_key_range groups,
                        size_t terms)
{
    const size_t dim = tile->head_dim, stride = ridge_round_up(dim, GROUP) + SPACING;
    const amx_extent extent = {tile->rows > AMX_ROWS, true};
    _Alignas(64) float queries[TILE_ROWS * (RIDGE_MAX_HEAD_DIM + SPACING)];
    for (size_t row = 0; row < tile->rows; row++)
        store_row_terms(queries + row * stride, tile->q + row * ridge_padded_dim(dim), dim, terms);

    for (size_t key = groups.begin; key < groups.end; key += GROUP) {
        amx_operands in = {(const char *)queries, stride * sizeof(float), AMX_ROWS * stride * sizeof(float),
                           tile->pages[key / RIDGE_PAGE] + key % RIDGE_PAGE / 16 * key_panel_bytes(dim),
                           key_panel_bytes(dim)};
        amx_zero();
        for (size_t i = 0; i < dim; i += GROUP, in.x += 2 * AMX_BYTES, in.w += AMX_TILE_BYTES)
            amx_step_terms(extent, in, terms);
        amx_store(scores[0] + key, sizeof scores[0], extent);
    }
}

RIDGE_INLINE ridge_softmax weigh(float *scores, ridge_key_range groups, ridge_key_range visible, float scale,
                                 size_t terms)
{
    __m512 x[2], most = _mm512_set1_ps(-INFINITY), sum = _mm512_setzero_ps();
    for (size_t key = groups.begin; key < groups.end; key += GROUP) {
        load_32(x, scores + key, keys_within(visible, key), -INFINITY);
        most = _mm512_max_ps(most, _mm512_max_ps(x[0], x[1]));
    }
    const float max = _mm512_reduce_max_ps(most);
    for (size_t key = groups.begin; key < groups.end; key += GROUP) {
        load_32(x, scores + key, keys_within(visible, key), -INFINITY);
        RIDGE_EACH (v, 2)
            x[v] = exp2_16((x[v] - max) * (scale * RIDGE_LOG2_E));
        sum += x[0] + x[1];
        store_terms(scores + key, x, terms);
    }
    return (ridge_softmax){max, _mm512_reduce_add_ps(sum)};
}

/* Copies a group's tile of values, with zeros for the slots that are not wanted. Those may be stale, and a
 * weight of 0 would not cancel a NaN. */
static inline void copy_values(char *dst, const char *src, uint32_t wanted)
{
    for (size_t at = 0; at < AMX_TILE_BYTES; at += AMX_BYTES, wanted >>= 2)
        _mm512_store_si512(dst + at, _mm512_maskz_loadu_epi16((wanted & 3) * 0x55555555U, src + at));
}

/* The weighted values of one or two panels, from `panel` on. */
RIDGE_INLINE void gather(const ridge_attention_tile *tile, score_row weights[], ridge_key_range groups,
                         size_t panel, size_t terms)
{
    const size_t padded = ridge_padded_dim(tile->head_dim);
    const ridge_key_range seen = {tile->visible[0].begin, tile->visible[tile->rows - 1].end};
    const amx_extent extent = {tile->rows > AMX_ROWS, 16 * (panel + 1) < padded};
    const size_t panels = extent.wide ? 2 : 1;
    _Alignas(64) char edge[2 * AMX_TILE_BYTES];
    amx_zero();
    for (size_t key = groups.begin; key < groups.end; key += GROUP) {
        amx_operands in = {(const char *)(weights[0] + key), sizeof weights[0], AMX_ROWS * sizeof weights[0],
                           tile->pages[key / RIDGE_PAGE] + values_at(tile->head_dim) +
                               panel * VALUE_PANEL_BYTES + key % RIDGE_PAGE / GROUP * AMX_TILE_BYTES,
                           VALUE_PANEL_BYTES};
        if (key < seen.begin || key + GROUP > seen.end) {
            for (size_t i = 0; i < panels; i++)
                copy_values(edge + i * AMX_TILE_BYTES, in.w + i * in.to_right, keys_within(seen, key));
            in.w = edge;
            in.to_right = AMX_TILE_BYTES;
        }
        amx_step_terms(extent, in, terms);
    }
    _Alignas(64) float sums[TILE_ROWS][2 * 16];
    amx_store(sums, sizeof sums[0], extent);
    for (size_t row = 0; row < tile->rows; row++)
        for (size_t i = 0; i < panels; i++)
            _mm512_store_ps(tile->out + row * padded + 16 * (panel + i), _mm512_load_ps(sums[row] + 16 * i));
}

RIDGE_INLINE void attend_terms(const ridge_attention_tile *tile, size_t terms)
{
    const ridge_key_range groups = {tile->visible[0].begin / GROUP * GROUP,
                                    ridge_round_up(tile->visible[tile->rows - 1].end, GROUP)};
    _Alignas(64) score_row scores[TILE_ROWS];
    score(scores, tile, groups, terms);
    for (size_t row = 0; row < tile->rows; row++)
        tile->softmax[row] = weigh(scores[row], groups, tile->visible[row], tile->scale, terms);
    for (size_t panel = 0; 16 * panel < tile->head_dim; panel += 2)
        gather(tile, scores, groups, panel, terms);
}

#endif
