/* Moves rows between GGUF's blocks and the layout that grouped.h draws. */
#include "kernels/formats/planes.h"
#include "kernels/gemm/grouped_lane.h"

#include <assert.h>

const ridge_grouping *ridge_grouping_of(const ridge_format *format)
{
    size_t i = 0;
    while (i + 1 < RIDGE_COUNT(ridge_groupings) && ridge_groupings[i].format != format)
        i++;
    assert(ridge_groupings[i].format == format);
    return &ridge_groupings[i];
}

typedef struct {
    size_t at;
    ridge_plane plane;
} stored_plane;

/* Where each field begins in a stored span. */
static const struct {
    size_t halves, subs;
    stored_plane low, high;
} stored[] = {
    [GROUPED_q4_1] = {.low = {4, {0, 4, 16}}},
    [GROUPED_q5_0] = {.high = {2, {4, 1, 1}}, .low = {6, {0, 4, 16}}},
    [GROUPED_q5_1] = {.high = {4, {4, 1, 1}}, .low = {8, {0, 4, 16}}},
    [GROUPED_iq4_nl] = {.low = {2, {0, 4, 16}}},
    [GROUPED_q2_k] = {.low = {16, {0, 2, 32}}, .halves = 80},
    [GROUPED_q3_k] = {.high = {0, {2, 1, 32}}, .low = {32, {0, 2, 32}}, .subs = 96, .halves = 108},
    [GROUPED_q4_k] = {.subs = 4, .low = {16, {0, 4, 32}}},
    [GROUPED_q5_k] = {.subs = 4, .high = {16, {4, 1, 32}}, .low = {48, {0, 4, 32}}},
    [GROUPED_q6_k] = {.low = {0, {0, 4, 64}}, .high = {128, {4, 2, 32}}, .subs = 192, .halves = 208},
    [GROUPED_iq4_xs] = {.subs = 4, .low = {8, {0, 4, 16}}},
};

/* Copies a span's scales, subs and mins, whichever way `packing` says. */
RIDGE_INLINE void move_header(char *span, size_t lane, char *row, const ridge_grouping *g, bool packing)
{
    for (size_t i = 0; i < g->halves; i++, span += RIDGE_HALVES_BYTES)
        ridge_exchange(row + stored[g->id].halves + 2 * i, span + 2 * lane, 2, packing);
    for (size_t i = 0; i < g->sub_quads; i++, span += sizeof(ridge_quad))
        ridge_exchange(row + stored[g->id].subs + 4 * i, span + 4 * lane, 4, packing);
}

RIDGE_INLINE void pack_block(char *block, const uint8_t codes[RIDGE_BLOCK], const ridge_grouping *g)
{
    words quads[6] = {0};
    RIDGE_EACH (j, 8) {
        const words wrong =
            load_words((const char *)codes + 4 * j) ^ codes_in((char *)quads, sizeof *quads, j, g);
        RIDGE_EACH (i, 3) {
            const ridge_code_term term = ridge_code_terms[g->bits][j][i];
            quads[term.quad] |= wrong << term.shift & RIDGE_BYTES(term.own);
        }
    }
    RIDGE_EACH (i, g->bits)
        memcpy(block + i * sizeof(ridge_quad), &quads[i], sizeof *quads);
}

RIDGE_INLINE void pack_row(char *span, size_t lane, const uint8_t *row, size_t k, const ridge_grouping *g)
{
    const stored_plane low = stored[g->id].low, high = stored[g->id].high;
    for (; k; k -= g->span, row += ridge_grouped_span_bytes(g) / RIDGE_PANEL) {
        uint8_t codes[256];
        memset(codes, 0, g->span);
        ridge_plane_load(codes, row + low.at, g->span, low.plane);
        if (high.plane.bits)
            ridge_plane_load(codes, row + high.at, g->span, high.plane);
        move_header(span, lane, (char *)row, g, true);
        span += ridge_grouped_header_bytes(g);
        for (size_t i = 0; i < g->span; i += RIDGE_BLOCK, span += ridge_grouped_block_bytes(g))
            pack_block(span + 4 * lane, codes + i, g);
    }
}

/* Loading a file is mostly this, so each format gets code of its own. */
static void pack(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
#define PACK(name, span, tuned)                                                                              \
    if (format == &ridge_format_##name)                                                                      \
        pack_row(panel, lane, row, k, &ridge_groupings[GROUPED_##name]);
    RIDGE_EACH_GROUPED(PACK)
#undef PACK
}

static void unpack(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    const ridge_grouping *g = ridge_grouping_of(format);
    const stored_plane low = stored[g->id].low, high = stored[g->id].high;
    const char *span = panel;
    for (uint8_t *to = row; k; k -= g->span, to += format->row_bytes(g->span)) {
        words codes[256 / 4] = {0};
        move_header((char *)span, lane, (char *)to, g, false);
        span += ridge_grouped_header_bytes(g);
        for (size_t j = 0; j < g->span / 4; j += 8, span += ridge_grouped_block_bytes(g))
            for (size_t i = 0; i < 8; i++)
                codes[j + i] = codes_of(span + 4 * lane, i, g);
        ridge_plane_store(to + low.at, (const uint8_t *)codes, g->span, low.plane);
        if (high.plane.bits)
            ridge_plane_store(to + high.at, (const uint8_t *)codes, g->span, high.plane);
    }
}

static size_t panel_bytes(const ridge_format *format, size_t k)
{
    return RIDGE_PANEL * format->row_bytes(k);
}

const ridge_layout ridge_layout_grouped = {"groups_r16", 1, panel_bytes, pack, unpack};
