/* The search for a span's scales. Each lane of a vector works on a group of its own, so the bits are the same
 * at any vector width, and a dequant variant is this file under its instruction set's flags.
 *
 * 1. For each group, try scales around the one that just covers it. Round, refit the scale and offset to the
 *    levels by least squares, and keep the best.
 * 2. Where the span shares f16 numbers, set them by the largest group. Then try the integers around each
 *    group's best, rounding the weights anew for each.
 */
#ifndef RIDGE_FORMATS_SEARCH_H
#define RIDGE_FORMATS_SEARCH_H

#include "kernels/formats/levels.h"

typedef struct {
    ridge_lanes scale, offset;
    ridge_lanes error; /* the weighted sum of squares */
} line;

typedef struct {
    ridge_lanes x[RIDGE_BLOCK], importance[RIDGE_BLOCK];
    ridge_lanes least, greatest, total_importance;
    line best;
} groups;

static ridge_lanes error_of(const ridge_grid *grid, const groups *g, ridge_lanes scale, ridge_lanes offset)
{
    const ridge_lanes inverse = lanes_ratio(lanes_of(1), scale);
    ridge_lanes sum = {0};
    for (size_t i = 0; i < grid->group; i++) {
        ridge_lanes x = g->x[i] - offset, miss = x - scale * nearest_level(grid, x * inverse, grid->uneven);
        sum += g->importance[i] * miss * miss;
    }
    return sum;
}

/* Rounds to a line, and returns the line that fits those levels best. It is the misses that are regressed on
 * the levels, since sums of the weights themselves would cancel. */
RIDGE_INLINE line refit_with(const ridge_grid *grid, const groups *g, ridge_lanes scale, ridge_lanes offset,
                             bool offsets, bool uneven)
{
    const ridge_lanes inverse = lanes_ratio(lanes_of(1), scale);
    ridge_lanes l = {0}, m = {0}, ll = {0}, lm = {0}, mm = {0}; /* weighted sums of levels and misses */
    for (size_t i = 0; i < grid->group; i++) {
        ridge_lanes x = offsets ? g->x[i] - offset : g->x[i];
        ridge_lanes level = nearest_level(grid, x * inverse, uneven), miss = x - scale * level;
        ridge_lanes weighted_level = g->importance[i] * level, weighted_miss = g->importance[i] * miss;
        l += weighted_level;
        m += weighted_miss;
        ll += weighted_level * level;
        lm += weighted_level * miss;
        mm += weighted_miss * miss;
    }
    ridge_lanes shift = {0};
    if (offsets) {
        ridge_lanes spread = g->total_importance * ll - l * l;
        shift = lanes_pick(spread > 1e-4F * l * l, lanes_ratio(ll * m - l * lm, spread), shift);
        if (grid->sub_high) /* a min has no sign */
            shift = lanes_min(shift, -offset);
    }
    /* Unbounded, a refit would give up a group's largest weights for a few that are thought important. */
    const ridge_lanes pull = offsets ? lm - shift * l : lm, most = lanes_abs(scale) / 8;
    const ridge_lanes stretch = lanes_min(lanes_max(lanes_ratio(pull, ll), -most), most);
    if (offsets)
        mm += shift * (shift * g->total_importance - 2 * m);
    return (line){scale + stretch, offset + shift, mm + stretch * (stretch * ll - 2 * pull)};
}

static void keep_better(line *best, line other)
{
    ridge_mask better = other.error < best->error;
    best->scale = lanes_pick(better, other.scale, best->scale);
    best->offset = lanes_pick(better, other.offset, best->offset);
    best->error = lanes_pick(better, other.error, best->error);
}

static void try_line(const ridge_grid *grid, groups *g, ridge_lanes scale, ridge_lanes offset)
{
    if (grid->offsets)
        keep_better(&g->best, refit_with(grid, g, scale, offset, true, false));
    else if (grid->uneven)
        keep_better(&g->best, refit_with(grid, g, scale, offset, false, true));
    else
        keep_better(&g->best, refit_with(grid, g, scale, offset, false, false));
}

/* The scale that puts the groups' extremes this many levels beyond the grid's ends. */
static ridge_lanes covering_scale(const ridge_grid *grid, const groups *g, float beyond)
{
    const float low = (float)grid->low - beyond, high = (float)grid->high + beyond;
    if (grid->offsets)
        return (g->greatest - g->least) / high;
    if (grid->sub_low > 0)
        return lanes_max(g->greatest / high, g->least / low);
    return lanes_pick(g->greatest > -g->least, g->greatest, g->least) / low;
}

static void search_lines(const ridge_grid *grid, groups *g)
{
    g->best = (line){covering_scale(grid, g, 0), grid->offsets ? g->least : lanes_of(0), lanes_of(INFINITY)};
    try_line(grid, g, g->best.scale, g->best.offset);
    for (int i = 0; i < grid->tries; i++) {
        float beyond = grid->shrink - (grid->shrink + grid->grow) * (float)i / (float)(grid->tries - 1);
        ridge_lanes scale = covering_scale(grid, g, beyond);
        /* What is cut off or left over goes to the top, to both ends, and to the bottom, in turn. */
        try_line(grid, g, scale,
                 grid->offsets ? g->least + scale * (beyond * (float)(i % 3) / 2) : lanes_of(0));
    }
    try_line(grid, g, g->best.scale, g->best.offset);
}

static size_t index_of(const ridge_grid *grid, size_t group, size_t i)
{
    return grid->halves ? group / 2 * RIDGE_BLOCK + i / 2 * 4 + group % 2 * 2 + i % 2
                        : group * grid->group + i;
}

/* Lanes past the last group repeat it. */
static void gather(ridge_lanes *dst, const ridge_grid *grid, const float *src, size_t first, size_t n_groups)
{
    const float *at[RIDGE_LANES];
    for (size_t lane = 0; lane < RIDGE_LANES; lane++)
        at[lane] = src + index_of(grid, ridge_min(first + lane, n_groups - 1), 0);
    for (size_t i = 0; i < grid->group; i++) {
        size_t j = index_of(grid, 0, i);
        ridge_lanes values = {0};
        RIDGE_EACH (lane, RIDGE_LANES)
            values[lane] = at[lane][j];
        dst[i] = values;
    }
}

static void survey(groups *g, const ridge_grid *grid, bool importance_known)
{
    g->least = g->greatest = g->x[0];
    for (size_t i = 1; i < grid->group; i++) {
        g->least = lanes_min(g->least, g->x[i]);
        g->greatest = lanes_max(g->greatest, g->x[i]);
    }
    if (grid->sub_high)
        g->least = lanes_min(g->least, lanes_of(0));

    const ridge_lanes inverse = lanes_ratio(lanes_of(1), lanes_max(g->greatest, -g->least));
    g->total_importance = lanes_of(0);
    for (size_t i = 0; i < grid->group; i++) {
        ridge_lanes size = g->x[i] * inverse;
        if (!importance_known)
            g->importance[i] = 1 + size * size;
        g->total_importance += g->importance[i];
    }
}

static float nearest_f16(float value)
{
    return ridge_from_f16(ridge_to_f16(fmaxf(fminf(value, RIDGE_F16_MAX), -RIDGE_F16_MAX)));
}

/* Away from zero, so that the largest sub is in range even where f16 is coarse. */
static uint16_t covering_f16(float value)
{
    uint16_t half = ridge_to_f16(nearest_f16(value));
    float size = fabsf(ridge_from_f16(half));
    return (uint16_t)(half + (size < fabsf(value) && size < RIDGE_F16_MAX));
}

static void set_shared(ridge_coded *span, const ridge_grid *grid, const groups *all, size_t n_groups)
{
    float scale = 0, offset = 0;
    for (size_t i = 0; i < n_groups; i++) {
        const line *best = &all[i / RIDGE_LANES].best;
        scale = fabsf(best->scale[i % RIDGE_LANES]) > fabsf(scale) ? best->scale[i % RIDGE_LANES] : scale;
        offset = ridge_larger(offset, best->offset[i % RIDGE_LANES]);
    }
    span->d =
        covering_f16(grid->sub_low < 0 ? scale / (float)grid->sub_low : fabsf(scale) / (float)grid->sub_high);
    span->dmin = covering_f16(offset / (float)grid->sub_high);
}

/* Leaves sub and min in the best line's scale and offset. */
static void search_subs(const ridge_grid *grid, groups *g, float d, float dmin, int reach)
{
    const ridge_lanes low = lanes_of((float)grid->sub_low), high = lanes_of((float)grid->sub_high);
    const line ideal = g->best;
    const ridge_lanes ideal_sub = ideal.scale * ridge_inverse(d);
    g->best = (line){low, lanes_of(0), lanes_of(INFINITY)};
    for (int i = 0; i <= 2 * reach; i++) {
        int away = i % 2 ? (i + 1) / 2 : -i / 2;
        ridge_lanes sub = lanes_round(ideal_sub + (float)away, low, high), scale = d * sub;
        if (!grid->offsets) {
            keep_better(&g->best, (line){sub, lanes_of(0), error_of(grid, g, scale, lanes_of(0))});
            continue;
        }
        /* The middle of the grid stays where it was, give or take a min. */
        ridge_lanes offset = ideal.offset + (ideal.scale - scale) * ((float)grid->high / 2);
        for (int side = -1; side <= 1; side += 2) {
            ridge_lanes min = lanes_round(offset * -ridge_inverse(dmin) + (float)side / 2, low, high);
            keep_better(&g->best, (line){sub, min, error_of(grid, g, scale, -dmin * min)});
        }
    }
}

static void set_scales(ridge_coded *span, const ridge_grid *grid, const line *best, size_t first)
{
    for (size_t lane = 0, i = first; lane < RIDGE_LANES; lane++, i++) {
        if (grid->sub_high) {
            span->subs[i] = (uint8_t)((int)best->scale[lane] - grid->sub_low);
            span->mins[i] = (uint8_t)best->offset[lane];
            span->scales[i] = ridge_from_f16(span->d) * best->scale[lane];
            span->offsets[i] = -ridge_from_f16(span->dmin) * best->offset[lane];
        } else {
            span->scales[i] = nearest_f16(best->scale[lane]);
            span->offsets[i] = nearest_f16(best->offset[lane]);
        }
    }
}

static void set_codes(ridge_coded *restrict span, const ridge_grid *grid, const groups *g, size_t first)
{
    const ridge_lanes scale = lanes_load(span->scales + first), offset = lanes_load(span->offsets + first);
    const ridge_lanes inverse = lanes_ratio(lanes_of(1), scale);
    uint8_t *codes[RIDGE_LANES];
    for (size_t lane = 0; lane < RIDGE_LANES; lane++)
        codes[lane] = span->codes + index_of(grid, first + lane, 0);
    for (size_t i = 0; i < grid->group; i++) {
        ridge_mask code =
            code_of_level(grid, nearest_level(grid, (g->x[i] - offset) * inverse, grid->uneven));
        RIDGE_EACH (lane, RIDGE_LANES)
            codes[lane][index_of(grid, 0, i)] = (uint8_t)code[lane];
    }
}

/* See ridge_grid_fit(). */
static void search_span(ridge_coded *span, const ridge_grid *grid, const float *x, const float *importance,
                        size_t width)
{
    const size_t n_groups = width / grid->group;
    /* Where a few weights matter most, a sub that is further off may happen to suit them. */
    const int reach = importance ? 3 * grid->reach : grid->reach;
    groups all[RIDGE_SPAN_GROUPS / RIDGE_LANES];
    for (size_t first = 0; first < n_groups; first += RIDGE_LANES) {
        groups *g = &all[first / RIDGE_LANES];
        gather(g->x, grid, x, first, n_groups);
        if (importance)
            gather(g->importance, grid, importance, first, n_groups);
        survey(g, grid, importance != NULL);
        search_lines(grid, g);
    }
    if (grid->sub_high)
        set_shared(span, grid, all, n_groups);
    for (size_t first = 0; first < n_groups; first += RIDGE_LANES) {
        groups *g = &all[first / RIDGE_LANES];
        if (grid->sub_high)
            search_subs(grid, g, ridge_from_f16(span->d), ridge_from_f16(span->dmin), reach);
        set_scales(span, grid, &g->best, first);
        set_codes(span, grid, g, first);
    }
}

static void search_row(void *dst, const ridge_grid *grid, const float *src, const float *importance,
                       size_t width)
{
    for (size_t start = 0; start < width; start += RIDGE_SPAN) {
        size_t count = ridge_min(RIDGE_SPAN, width - start);
        ridge_coded span;
        search_span(&span, grid, src + start, importance ? importance + start : NULL, count);
        grid->store((char *)dst + grid->format->row_bytes(start), &span, count);
    }
}

#endif
