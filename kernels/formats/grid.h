/* What the formats of 2 to 6 bits share. Each is a grid of values for every group of 16 or 32 weights:
 *
 *   weight[i] = scale[group of i] * level(code[i]) + offset[group of i]
 *
 * A group's scale and offset are either f16 numbers of its own, or small integers under f16 numbers that a
 * span of 256 weights shares:  scale = d * sub,  offset = -dmin * min.
 *
 * One search chooses the scales for all of them, and a format's own file only lays out the bytes. */
#ifndef RIDGE_FORMATS_GRID_H
#define RIDGE_FORMATS_GRID_H

#include "kernels/formats/block.h"
#include "kernels/formats/planes.h"

#define RIDGE_SPAN 256
#define RIDGE_SPAN_GROUPS 16 /* at most */

/* Up to 256 weights, quantized but not yet laid out. */
typedef struct {
    float scales[RIDGE_SPAN_GROUPS], offsets[RIDGE_SPAN_GROUPS]; /* exactly as they will be read back */
    uint16_t d, dmin;
    uint8_t subs[RIDGE_SPAN_GROUPS]; /* less sub_low */
    uint8_t mins[RIDGE_SPAN_GROUPS];
    uint8_t codes[RIDGE_SPAN];
} ridge_coded;

typedef struct {
    const ridge_format *format;
    size_t group;
    bool halves;           /* a group is a half block (see block.h), not 16 weights in a row */
    int low, high;         /* the least and greatest levels */
    bool uneven;           /* level(code) is ridge_iq4_levels[code], not low + code */
    bool offsets;          /* if so, low is 0 */
    int sub_low, sub_high; /* the range of sub and min; both 0 where groups have f16 numbers */
    int tries;             /* of the search: scales tried for a group */
    float shrink, grow; /* they put its extreme from this many levels outside the grid to this many inside */
    bool plain;         /* the format's own quantizer is a fixed rule, and does not use this search */
    int reach;          /* subs tried on each side of the best scale */
    void (*store)(void *dst, const ridge_coded *span, size_t width);
} ridge_grid;

/* The grid of a format, or NULL if it has none. */
const ridge_grid *ridge_grid_of(const ridge_format *format);

static inline size_t ridge_grid_group(const ridge_grid *grid, size_t index)
{
    return grid->halves ? index / RIDGE_BLOCK * 2 + ridge_half_of(index) : index / grid->group;
}

/* Sets all of span, for the least sum of importance[i] * error[i]^2 that the search finds. width is a
 * multiple of the format's block, up to 256. Importances are positive, and near 1 on average; NULL if none
 * are known. */
void ridge_grid_fit(ridge_coded *span, const ridge_grid *grid, const float *x, const float *importance,
                    size_t width);

/* Fits and stores a row of any width. */
void ridge_grid_quantize(void *dst, const ridge_grid *grid, const float *src, const float *importance,
                         size_t width);

/* The levels of iq4_nl and iq4_xs. */
static const int8_t ridge_iq4_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                            1,    13,   25,  38,  53,  69,  89,  113};

static inline float ridge_load_f16(const uint8_t at[2])
{
    return ridge_from_f16(ridge_load_u16(at));
}

/* dst[i] = scale * (low + codes[i]) */
RIDGE_INLINE void ridge_scale_codes(float *restrict dst, const uint8_t *restrict codes, size_t count,
                                    float scale, int low)
{
    for (size_t i = 0; i < count; i++)
        dst[i] = scale * (float)(low + codes[i]);
}

/* dst[i] = scale * codes[i] + offset */
RIDGE_INLINE void ridge_shift_codes(float *restrict dst, const uint8_t *restrict codes, size_t count,
                                    float scale, float offset)
{
    for (size_t i = 0; i < count; i++)
        dst[i] = scale * (float)codes[i] + offset;
}

/* GGUF's plain rounding of a block, with no search, to codes from 0 to high. Both set the span's first group.
 * One gives code 0 to the weight of largest magnitude; the other spans the least weight to the greatest. */
void ridge_round_to_extreme(ridge_coded *span, const float x[RIDGE_BLOCK], int high);
void ridge_round_to_range(ridge_coded *span, const float x[RIDGE_BLOCK], int high);

extern const ridge_grid ridge_grid_q4_0, ridge_grid_q4_1, ridge_grid_q5_0, ridge_grid_q5_1, ridge_grid_q2_k,
    ridge_grid_q3_k, ridge_grid_q4_k, ridge_grid_q5_k, ridge_grid_q6_k, ridge_grid_iq4_nl, ridge_grid_iq4_xs,
    ridge_grid_int4;

#endif
