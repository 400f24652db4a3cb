/* What the AVX2 float variants share. Up to six query rows go through three steps together: scores as a GEMM
 * tile against the keys, a softmax in place, and a GEMM tile against the values.
 *
 * The rows cover the union of their ranges. A key outside a row's own gets a weight of exactly 0, which
 * changes no sum, and a key's lane depends only on its position. So a row's result does not depend on its
 * neighbours.
 *
 * Hardware prefetchers start anew in every 4 kB. So the keys' product prefetches the values, and the values'
 * the next tile's keys. */
#ifndef RIDGE_ATTENTION_FLOAT_AVX2_H
#define RIDGE_ATTENTION_FLOAT_AVX2_H

#include "kernels/attention/layout.h"
#include "kernels/core/panel_avx2.h"

RIDGE_INLINE void store_elements(char *at, __m256 x, element type)
{
    const float largest = type == AS_F16 ? RIDGE_F16_MAX : RIDGE_BF16_MAX;
    __m256 within = _mm256_max_ps(_mm256_set1_ps(-largest), _mm256_min_ps(_mm256_set1_ps(largest), x));
    if (type == AS_F32)
        _mm256_storeu_ps((float *)at, x);
    else
        store_128(at, type == AS_F16 ? _mm256_cvtps_ph(within, _MM_FROUND_TO_NEAREST_INT)
                                     : round_to_bf16(within));
}

RIDGE_INLINE void append_floats(char *head, size_t slot, const float *k, const float *v, size_t head_dim,
                                element type)
{
    const size_t padded = ridge_padded_dim(head_dim), size = element_bytes(type);
    for (size_t i = 0; i < head_dim; i += 8) {
        char keys[32], *to = head + ridge_key_at(slot, i, padded) * size;
        store_elements(keys, load_some(k + i, head_dim - i), type);
        RIDGE_EACH (j, 8)
            memcpy(to + j * 16 * size, keys + j * size, size);
        store_elements(head + ridge_value_at(slot, i, padded) * size, load_some(v + i, head_dim - i), type);
    }
}

/* Prefetches four steps of some panels that are laid out as the operands' are, and start at `ahead`. */
RIDGE_INLINE void prefetch_steps(const char *ahead, size_t w_stride, size_t first, element type,
                                 size_t panels)
{
    RIDGE_EACH (panel, panels)
        RIDGE_EACH (line, element_bytes(type))
            __builtin_prefetch(ahead + panel * w_stride + first * 16 * element_bytes(type) + 64 * line, 0, 2);
}

/* What to prefetch while `values` are read, `at` bytes into their page's: the next tile's keys, if any. */
static inline const char *keys_ahead(const ridge_attention_tile *tile, size_t key, const char *values,
                                     size_t at)
{
    return tile->next[key / RIDGE_PAGE] ? tile->next[key / RIDGE_PAGE] + at : values;
}

/* out[rows][panels * 16] gains, or becomes, k steps of the product. */
RIDGE_INLINE void product(float *out, size_t stride, panel_operands in, const char *ahead, size_t k,
                          bool resume, element type, size_t rows, size_t panels)
{
    __m256 acc[PANEL_MAX_ROWS][2];
    panel_begin(acc, out, stride, rows, panels, resume);
    size_t i = 0;
    for (; i + 4 <= k; i += 4) {
        prefetch_steps(ahead, in.w_stride, i, type, panels);
        RIDGE_EACH (j, 4)
            panel_step(acc, in, i + j, rows, panels, type);
    }
    for (; i < k; i++)
        panel_step(acc, in, i, rows, panels, type);
    panel_end(out, stride, acc, rows, panels);
}

/* With few rows, several panels at once give enough independent sums to hide the latency of a multiply-add.
 */
RIDGE_INLINE void products(float *out, size_t stride, panel_operands in, const char *ahead, size_t k,
                           size_t panels, bool resume, element type, size_t rows)
{
    const size_t wide = rows == 1 ? 4 : rows <= 3 ? 2 : 1;
    for (; wide > 1 && panels >= wide;
         panels -= wide, out += 16 * wide, in.w += wide * in.w_stride, ahead += wide * in.w_stride)
        product(out, stride, in, ahead, k, resume, type, rows, wide);
    for (; panels; panels--, out += 16, in.w += in.w_stride, ahead += in.w_stride)
        product(out, stride, in, ahead, k, resume, type, rows, 1);
}

/* Turns a row's scores into weights, over the vectors from first to last, and zeroes those that it does not
 * see. */
static inline ridge_softmax softmax_row(float *scores, size_t first, size_t last, ridge_key_range visible,
                                        float scale)
{
    const __m256 none = _mm256_set1_ps(-INFINITY);
    for (size_t i = first; i < visible.begin; i += 8)
        _mm256_store_ps(scores + i,
                        _mm256_blendv_ps(_mm256_load_ps(scores + i), none,
                                         _mm256_castsi256_ps(lanes_below((ptrdiff_t)(visible.begin - i)))));
    for (size_t i = visible.end / 8 * 8; i < last; i += 8) {
        __m256 seen = _mm256_castsi256_ps(lanes_below((ptrdiff_t)visible.end - (ptrdiff_t)i));
        _mm256_store_ps(scores + i, _mm256_blendv_ps(none, _mm256_load_ps(scores + i), seen));
    }

    __m256 low = none, high = none;
    for (size_t i = first; i < last; i += 16) {
        low = _mm256_max_ps(low, _mm256_load_ps(scores + i));
        high = _mm256_max_ps(high, _mm256_load_ps(scores + i + 8));
    }
    float max = max_lanes(_mm256_max_ps(low, high));

    __m256 sum = _mm256_setzero_ps(), factor = _mm256_set1_ps(scale * RIDGE_LOG2_E);
    for (size_t i = first; i < last; i += 8) {
        __m256 gap = _mm256_sub_ps(_mm256_load_ps(scores + i), _mm256_set1_ps(max));
        __m256 weights = exp2_lanes(_mm256_mul_ps(gap, factor));
        _mm256_store_ps(scores + i, weights);
        sum = _mm256_add_ps(sum, weights);
    }
    return (ridge_softmax){max, sum_lanes(sum)};
}

RIDGE_INLINE void attend_rows(const ridge_attention_tile *tile, element type, size_t rows)
{
    const size_t padded = ridge_padded_dim(tile->head_dim), size = element_bytes(type);
    const size_t to_values = ridge_value_at(0, 0, padded) * size;
    const size_t begin = tile->visible[0].begin, end = tile->visible[rows - 1].end;
    const size_t first = begin / 16 * 16, last = ridge_round_up(end, 16);
    _Alignas(32) float scores[PANEL_MAX_ROWS][RIDGE_KEY_TILE];

    for (size_t key = first, stop; key < last; key = stop) {
        stop = ridge_min(last, (key / RIDGE_PAGE + 1) * RIDGE_PAGE);
        const char *keys = tile->pages[key / RIDGE_PAGE] + ridge_key_at(key % RIDGE_PAGE, 0, padded) * size;
        products(scores[0] + key, RIDGE_KEY_TILE, (panel_operands){tile->q, padded, keys, 16 * padded * size},
                 keys + to_values, tile->head_dim, (stop - key) / 16, false, type, rows);
    }
    for (size_t row = 0; row < rows; row++)
        tile->softmax[row] = softmax_row(scores[row], first, last, tile->visible[row], tile->scale);
    for (size_t key = begin, stop; key < end; key = stop) {
        stop = ridge_min(end, (key / RIDGE_PAGE + 1) * RIDGE_PAGE);
        const char *values =
            tile->pages[key / RIDGE_PAGE] + ridge_value_at(key % RIDGE_PAGE, 0, padded) * size;
        products(tile->out, padded,
                 (panel_operands){scores[0] + key, RIDGE_KEY_TILE, values, 16 * RIDGE_PAGE * size},
                 keys_ahead(tile, key, values, key % RIDGE_PAGE * 16 * size), stop - key, padded / 16,
                 key != begin, type, rows);
    }
}

#endif
