/* The page layout of q8_0 and q4_0: the formats' own codes and scales, in another order and no more bytes.
 * One head's part of a page holds, with d the head size:
 *
 *   keys    codes [4 panels of 16 slots][d steps]        scales [d / 32][64 slots], f16
 *   values  codes [d / 16 panels of 16 elements][64 steps]  scales [d / 32][64 slots], f16
 *
 * A step is one term of a product's sum: an element of a key, or the slot of a value. A panel is a series of
 * lines, each of 16 lanes of 32 bits, and a lane holds the signed codes of 4 or 8 steps:
 *
 *   bit    0               16              32
 *   q8_0   |   0   |   2   |   1   |   3   |
 *   q4_0   | 0 | 2 | 4 | 6 | 1 | 3 | 5 | 7 |
 *
 * So two shifts of 16-bit words widen a pair of neighbouring steps, in all lanes at once. */
#ifndef RIDGE_ATTENTION_CODED_LAYOUT_H
#define RIDGE_ATTENTION_CODED_LAYOUT_H

#include "kernels/attention/layout.h"
#include "kernels/formats/q4_0.h"
#include "kernels/formats/q8_0.h"

/* The bytes of that many steps of a panel. */
static inline size_t ridge_steps_bytes(size_t steps, size_t bits)
{
    return 16 * steps * bits / 8;
}

/* The bytes of the keys, and so where the values start. */
static inline size_t ridge_side_bytes(size_t head_dim, size_t bits)
{
    return RIDGE_PAGE * (head_dim * bits / 8 + head_dim / RIDGE_BLOCK * sizeof(uint16_t));
}

static inline size_t ridge_q8_0_head_bytes(size_t head_dim)
{
    return 2 * ridge_side_bytes(head_dim, 8);
}

static inline size_t ridge_q4_0_head_bytes(size_t head_dim)
{
    return 2 * ridge_side_bytes(head_dim, 4);
}

/* Where the scale of element i of a slot is, in bytes. */
RIDGE_INLINE size_t ridge_scale_at(ridge_side side, size_t slot, size_t i, size_t head_dim, size_t bits)
{
    return side * ridge_side_bytes(head_dim, bits) + RIDGE_PAGE * head_dim * bits / 8 +
           (i / RIDGE_BLOCK * RIDGE_PAGE + slot) * sizeof(uint16_t);
}

/* Where the lane with its code is, in bytes. */
RIDGE_INLINE size_t ridge_lane_at(ridge_side side, size_t slot, size_t i, size_t head_dim, size_t bits)
{
    const size_t lane = side == RIDGE_KEYS ? slot : i, step = side == RIDGE_KEYS ? i : slot;
    const size_t steps = side == RIDGE_KEYS ? head_dim : RIDGE_PAGE;
    return side * ridge_side_bytes(head_dim, bits) + lane / 16 * ridge_steps_bytes(steps, bits) +
           step / (32 / bits) * 64 + lane % 16 * sizeof(uint32_t);
}

/* The lowest bit of a step's code in its lane. */
RIDGE_INLINE unsigned ridge_code_shift(size_t step, size_t bits)
{
    return (unsigned)(step % 2 * 16 + step / 2 % (16 / bits) * bits);
}

RIDGE_INLINE float ridge_coded_element(const char *page, ridge_side side, size_t slot, size_t i,
                                       size_t head_dim, size_t bits)
{
    const uint32_t lane = *(const uint32_t *)(page + ridge_lane_at(side, slot, i, head_dim, bits));
    const unsigned above = 32 - (unsigned)bits - ridge_code_shift(side == RIDGE_KEYS ? i : slot, bits);
    return (float)((int32_t)(lane << above) >> (32 - bits)) *
           ridge_from_f16(ridge_load_u16(page + ridge_scale_at(side, slot, i, head_dim, bits)));
}

/* A format's quantize(), or a tuned variant of it. */
typedef void ridge_quantizer(void *dst, const float *src, size_t width);

/* Gives a block's codes in two's complement, and returns its scale. Values saturate. */
RIDGE_INLINE uint16_t encode_block(uint32_t codes[restrict RIDGE_BLOCK], const float *x,
                                   ridge_quantizer *quantize, size_t bits)
{
    const float largest = (bits == 8 ? ridge_format_q8_0 : ridge_format_q4_0).largest;
    float within[RIDGE_BLOCK];
    for (size_t i = 0; i < RIDGE_BLOCK; i++) {
        const float below = x[i] > largest ? largest : x[i];
        within[i] = below < -largest ? -largest : below;
    }
    if (bits == 8) {
        ridge_q8_0_block block;
        quantize(&block, within, RIDGE_BLOCK);
        for (size_t i = 0; i < RIDGE_BLOCK; i++)
            codes[i] = (uint8_t)block.q[i];
        return ridge_load_u16(block.d);
    }
    ridge_q4_0_block block;
    quantize(&block, within, RIDGE_BLOCK);
    for (size_t i = 0; i < RIDGE_BLOCK / 2; i++) {
        codes[i] = (block.codes[i] & 15U) ^ 8U;
        codes[i + RIDGE_BLOCK / 2] = (block.codes[i] >> 4U) ^ 8U;
    }
    return ridge_load_u16(block.d);
}

/* A key fills whole lanes. A value shares each of its lanes with the slots beside it. */
RIDGE_INLINE void append_codes(char *head, size_t slot, const float *k, const float *v, size_t head_dim,
                               ridge_quantizer *quantize, size_t bits)
{
    const unsigned shift = ridge_code_shift(slot, bits);
    const uint32_t others = ~(((1U << bits) - 1) << shift);
    uint32_t codes[RIDGE_BLOCK];
    for (size_t first = 0; first < head_dim; first += RIDGE_BLOCK) {
        ridge_store_u16(head + ridge_scale_at(RIDGE_KEYS, slot, first, head_dim, bits),
                        encode_block(codes, k + first, quantize, bits));
        for (size_t i = 0; i < RIDGE_BLOCK; i += 32 / bits) {
            uint32_t lane = 0;
            RIDGE_EACH (step, 32 / bits)
                lane |= codes[i + step] << ridge_code_shift(step, bits);
            *(uint32_t *)(head + ridge_lane_at(RIDGE_KEYS, slot, first + i, head_dim, bits)) = lane;
        }
        ridge_store_u16(head + ridge_scale_at(RIDGE_VALUES, slot, first, head_dim, bits),
                        encode_block(codes, v + first, quantize, bits));
        for (size_t i = 0; i < RIDGE_BLOCK; i += 16) {
            uint32_t *line =
                (uint32_t *)(head + ridge_lane_at(RIDGE_VALUES, slot, first + i, head_dim, bits));
            for (size_t lane = 0; lane < 16; lane++)
                line[lane] = (line[lane] & others) | codes[i + lane] << shift;
        }
    }
}

#endif
