/* Rounding to a grid's levels, in every lane. Values are in units of their group's scale. */
#ifndef RIDGE_FORMATS_LEVELS_H
#define RIDGE_FORMATS_LEVELS_H

#include "kernels/formats/grid.h"
#include "kernels/formats/lanes.h"

RIDGE_INLINE ridge_mask above_uneven_level(ridge_lanes x, size_t code)
{
    return x > (float)(ridge_iq4_levels[code] + ridge_iq4_levels[code + 1]) / 2;
}

/* uneven is the grid's, apart so that it can be a constant. */
RIDGE_INLINE ridge_lanes nearest_level(const ridge_grid *grid, ridge_lanes x, bool uneven)
{
    if (!uneven)
        return lanes_round(x, lanes_of((float)grid->low), lanes_of((float)grid->high));
    ridge_mask rise = {0};
    RIDGE_EACH (code, 15)
        rise += above_uneven_level(x, code) & (ridge_iq4_levels[code + 1] - ridge_iq4_levels[code]);
    return __builtin_convertvector(rise + ridge_iq4_levels[0], ridge_lanes);
}

RIDGE_INLINE ridge_mask code_of_level(const ridge_grid *grid, ridge_lanes level)
{
    if (!grid->uneven)
        return __builtin_convertvector(level, ridge_mask) - grid->low;
    ridge_mask code = {0};
    RIDGE_EACH (i, 15)
        code -= above_uneven_level(level, i);
    return code;
}

#endif
