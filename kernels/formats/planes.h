/* Bit planes: how GGUF's formats spread small codes over bytes.
 *
 * A plane holds some bits of every code. It is cut into runs of bytes, and byte j of a run holds codes j,
 * j + run, j + 2 run and so on, from its low bits up. With 2 bits in runs of 32:
 *
 *   byte j  | code[j + 96] | code[j + 64] | code[j + 32] | code[j] |      the next run starts at code 128
 */
#ifndef RIDGE_FORMATS_PLANES_H
#define RIDGE_FORMATS_PLANES_H

#include "kernels/core/common.h"

#include <stdint.h>
#include <string.h>

typedef struct {
    unsigned first, bits; /* of a code; bits is 1, 2 or 4 */
    size_t run;
} ridge_plane;

RIDGE_INLINE void ridge_plane_store(uint8_t *restrict bytes, const uint8_t *restrict codes, size_t count,
                                    ridge_plane plane)
{
    const size_t fields = 8 / plane.bits;
    const unsigned mask = (1U << plane.bits) - 1;
    memset(bytes, 0, count / fields);
    for (size_t k = 0; k < count / plane.run; k++)
        for (size_t j = 0; j < plane.run; j++)
            bytes[k / fields * plane.run + j] |=
                (uint8_t)((codes[k * plane.run + j] >> plane.first & mask) << (k % fields * plane.bits));
}

/* Adds the plane's bits to codes, which start as zeros. */
RIDGE_INLINE void ridge_plane_load(uint8_t *restrict codes, const uint8_t *restrict bytes, size_t count,
                                   ridge_plane plane)
{
    const size_t fields = 8 / plane.bits;
    const unsigned mask = (1U << plane.bits) - 1;
    for (size_t k = 0; k < count / plane.run; k++)
        for (size_t j = 0; j < plane.run; j++)
            codes[k * plane.run + j] |=
                (uint8_t)((bytes[k / fields * plane.run + j] >> (k % fields * plane.bits) & mask)
                          << plane.first);
}

#endif
