/* The twelve bytes in which q4_k and q5_k keep eight 6-bit subs and mins. For j from 0 to 3:
 *
 *   byte j      | sub[j + 4], top 2 bits | sub[j]                 |
 *   byte j + 4  | min[j + 4], top 2 bits | min[j]                 |
 *   byte j + 8  | min[j + 4], low 4 bits | sub[j + 4], low 4 bits |
 */
#ifndef RIDGE_FORMATS_K_SCALES_H
#define RIDGE_FORMATS_K_SCALES_H

#include "kernels/formats/grid.h"

typedef struct {
    uint8_t d[2], dmin[2], packed[12];
} ridge_k_scales;

static inline void ridge_k_scales_store(ridge_k_scales *dst, const ridge_coded *span)
{
    ridge_store_u16(dst->d, span->d);
    ridge_store_u16(dst->dmin, span->dmin);
    for (size_t j = 0; j < 4; j++) {
        dst->packed[j] = (uint8_t)(span->subs[j] | span->subs[j + 4] >> 4 << 6);
        dst->packed[j + 4] = (uint8_t)(span->mins[j] | span->mins[j + 4] >> 4 << 6);
        dst->packed[j + 8] = (uint8_t)((span->subs[j + 4] & 15) | span->mins[j + 4] << 4);
    }
}

/* A span's weights, from its codes. */
static inline void ridge_k_scales_apply(float *dst, const ridge_k_scales *scales, const uint8_t *codes)
{
    const float d = ridge_load_f16(scales->d), dmin = ridge_load_f16(scales->dmin);
    const uint8_t *at = scales->packed;
    for (size_t g = 0; g < 8; g++) {
        int sub = g < 4 ? at[g] & 63 : (at[g + 4] & 15) | at[g - 4] >> 6 << 4;
        int min = g < 4 ? at[g + 4] & 63 : at[g + 4] >> 4 | at[g] >> 6 << 4;
        ridge_shift_codes(dst + 32 * g, codes + 32 * g, 32, d * (float)sub, -(dmin * (float)min));
    }
}

#endif
