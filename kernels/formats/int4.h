/* Our int4: about 4.31 bits a weight. A row is a run of spans of 256 weights; the last may be shorter.
 *
 *   span   | d: f16 | up to 8 blocks |
 *   block  | subs | 16 bytes: code[i] in the low nibble, code[i + 16] in the high |
 *   subs   sub[0] - 1 in the low nibble, sub[1] - 1 in the high: one for each half block (see block.h)
 *
 *   weight[i] = d * (sub[half of i] * (code[i] - 8))
 *
 * The integer in brackets lies in [-128, 112], so a whole span is one int8 vector under one float scale. */
#ifndef RIDGE_FORMATS_INT4_H
#define RIDGE_FORMATS_INT4_H

#include "kernels/formats/block.h"

#define RIDGE_INT4_MAX_SUB 16

/* The quantizer tries this many sub-scales, downward from the least that clips nothing. */
#define RIDGE_INT4_TRIES 4

typedef struct {
    uint8_t subs;
    uint8_t codes[RIDGE_BLOCK / 2];
} ridge_int4_block;
_Static_assert(sizeof(ridge_int4_block) == 17, "as drawn");

static inline int ridge_int4_sub(const ridge_int4_block *block, size_t half)
{
    return ((block->subs >> (4 * half)) & 15) + 1;
}

/* The least step at which a weight is not clipped: codes reach from -8 steps to 7. */
#define RIDGE_INT4_UP (1.0F / 7)
#define RIDGE_INT4_DOWN (-1.0F / 8)

/* Stores and returns a span's d, given its largest step. It is never 0. */
static inline float ridge_int4_store_scale(void *span, float step)
{
    uint16_t d = ridge_to_f16(ridge_larger(step / RIDGE_INT4_MAX_SUB, 0x1p-24F));
    ridge_store_u16(span, d);
    return ridge_from_f16(d);
}

#endif
