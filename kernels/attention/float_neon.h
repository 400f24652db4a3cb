/* What the NEON variants share. Up to six query rows are multiplied by the keys that any of them sees, each
 * row of scores becomes weights in place, and those are multiplied by the values.
 *
 * A key that a row does not see gets a weight of exactly 0, and a key's lane depends only on its position, so
 * a row's result does not depend on its neighbours. */
#ifndef RIDGE_ATTENTION_FLOAT_NEON_H
#define RIDGE_ATTENTION_FLOAT_NEON_H

#include "kernels/attention/layout.h"
#include "kernels/core/panel_neon.h"

RIDGE_INLINE void store_elements(void *at, float32x4_t x, element type)
{
    if (type == AS_F32)
        vst1q_f32(at, x);
    else if (type == AS_F16)
        store_f16(at, clamp(x, -RIDGE_F16_MAX, RIDGE_F16_MAX));
    else
        store_bf16(at, clamp(x, -RIDGE_BF16_MAX, RIDGE_BF16_MAX));
}

RIDGE_INLINE void append_floats(char *head, size_t slot, const float *k, const float *v, size_t head_dim,
                                element type)
{
    const size_t padded = ridge_padded_dim(head_dim), size = element_bytes(type);
    for (size_t i = 0; i < head_dim; i += 4) {
        float keys[4];
        store_elements(keys, load_some(k + i, head_dim - i), type);
        store_elements(head + ridge_value_at(slot, i, padded) * size, load_some(v + i, head_dim - i), type);
        RIDGE_EACH (j, 4)
            memcpy(head + ridge_key_at(slot, i + j, padded) * size, (char *)keys + j * size, size);
    }
}

/* Four pipes of latency four want 16 independent sums, so few rows take several panels at once. */
RIDGE_INLINE void multiply_panels(panel_product p, size_t panels, element type, size_t rows)
{
    const size_t wide = rows == 1 ? 4 : rows <= 3 ? 2 : 1;
    p.ahead_step = 0;
    while (panels) {
        const size_t taken = panels >= wide ? wide : 1;
        if (taken == wide)
            panel_multiply(p, type, wide, rows);
        else
            panel_multiply(p, type, 1, rows);
        panels -= taken;
        p.out += 16 * taken;
        p.w += taken * p.w_stride;
    }
}

/* multiply_panels() for the including file's element type, and any number of rows. */
typedef void multiplier(const panel_product *p, size_t panels, size_t rows);

/* Turns scores [first, last), which are whole panels, into weights. */
static inline ridge_softmax weigh(float *scores, size_t first, size_t last, ridge_key_range visible,
                                  float scale)
{
    for (size_t i = first; i < visible.begin; i++)
        scores[i] = -INFINITY;
    for (size_t i = visible.end; i < last; i++)
        scores[i] = -INFINITY;

    float32x4_t largest = vdupq_n_f32(-INFINITY), sum = vdupq_n_f32(0);
    for (const float *at = scores + first; at < scores + last; at += 16)
        largest = vmaxq_f32(largest, vmaxq_f32(vmaxq_f32(vld1q_f32(at), vld1q_f32(at + 4)),
                                               vmaxq_f32(vld1q_f32(at + 8), vld1q_f32(at + 12))));
    const float max = vmaxvq_f32(largest), factor = scale * (float)M_LOG2E;
    for (float *at = scores + first; at < scores + last; at += 4) {
        float32x4_t weights = exp2_lanes(vmulq_n_f32(vsubq_f32(vld1q_f32(at), vdupq_n_f32(max)), factor));
        vst1q_f32(at, weights);
        sum = vaddq_f32(sum, weights);
    }
    return (ridge_softmax){max, vaddvq_f32(sum)};
}

RIDGE_INLINE void attend_floats(const ridge_attention_tile *tile, multiplier *multiply, element type)
{
    const size_t padded = ridge_padded_dim(tile->head_dim), size = element_bytes(type);
    const ridge_key_range seen = {tile->visible[0].begin, tile->visible[tile->rows - 1].end};
    const size_t first = seen.begin / 16 * 16, last = ridge_round_up(seen.end, 16);
    _Alignas(64) float scores[PANEL_MAX_ROWS][RIDGE_KEY_TILE];

    panel_product keys = {.x = tile->q,
                          .out_stride = RIDGE_KEY_TILE,
                          .x_stride = padded,
                          .w_stride = 16 * padded * size,
                          .k = tile->head_dim};
    for (size_t key = first, count; key < last; key += count) {
        count = ridge_min(last - key, RIDGE_PAGE - key % RIDGE_PAGE);
        keys.out = scores[0] + key;
        keys.w = tile->pages[key / RIDGE_PAGE] + ridge_key_at(key % RIDGE_PAGE, 0, padded) * size;
        multiply(&keys, count / 16, tile->rows);
    }

    for (size_t row = 0; row < tile->rows; row++)
        tile->softmax[row] = weigh(scores[row], first, last, tile->visible[row], tile->scale);

    panel_product values = {.out = tile->out,
                            .out_stride = padded,
                            .x_stride = RIDGE_KEY_TILE,
                            .w_stride = 16 * RIDGE_PAGE * size};
    for (size_t key = seen.begin; key < seen.end; key += values.k, values.resume = true) {
        values.k = ridge_min(seen.end - key, RIDGE_PAGE - key % RIDGE_PAGE);
        values.x = scores[0] + key;
        values.w = tile->pages[key / RIDGE_PAGE] + ridge_value_at(key % RIDGE_PAGE, 0, padded) * size;
        multiply(&values, padded / 16, tile->rows);
    }
}

#endif
