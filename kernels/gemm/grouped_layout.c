/* Moves rows between GGUF's blocks and the layout that grouped.h draws. */
#include "kernels/gemm/grouped.h"

#include <assert.h>

const ridge_grouping *ridge_grouping_of(const ridge_format *format)
{
    size_t i = 0;
    while (i + 1 < RIDGE_COUNT(ridge_groupings) && ridge_groupings[i].format != format)
        i++;
    assert(ridge_groupings[i].format == format);
    return &ridge_groupings[i];
}

/* Where each field begins in a stored span. */
static const struct {
    uint8_t halves, subs, low, high;
} stored[] = {
    [GROUPED_q4_1] = {.low = 4},
    [GROUPED_q5_0] = {.high = 2, .low = 6},
    [GROUPED_q5_1] = {.high = 4, .low = 8},
    [GROUPED_iq4_nl] = {.low = 2},
    [GROUPED_q2_k] = {.low = 16, .halves = 80},
    [GROUPED_q3_k] = {.low = 32, .subs = 96, .halves = 108},
    [GROUPED_q4_k] = {.subs = 4, .low = 16},
    [GROUPED_q5_k] = {.subs = 4, .high = 16, .low = 48},
    [GROUPED_q6_k] = {.high = 128, .subs = 192, .halves = 208},
    [GROUPED_iq4_xs] = {.subs = 4, .low = 8},
};

/* Some bits of four codes: from `shift` up, in each of four bytes. */
typedef struct {
    size_t offset, shift;
} place;

/* A stored plane of `bits` bits is cut into stretches of `bytes` bytes. The lowest bits of a stretch hold its
 * first codes, the next bits those that follow, and so on. */
RIDGE_INLINE place stored_place(size_t code, size_t bits, size_t bytes)
{
    const size_t codes = bytes * 8 / bits;
    return (place){code / codes * bytes + code % bytes, code % codes / bytes * bits};
}

RIDGE_INLINE size_t low_stretch(const ridge_grouping *g)
{
    return g->id == GROUPED_q6_k ? 64 : g->span == RIDGE_BLOCK || g->table ? 16 : 32;
}

RIDGE_INLINE uint32_t load_word(const char *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

RIDGE_INLINE void add_bits(char *at, uint32_t bits)
{
    bits |= load_word(at);
    memcpy(at, &bits, sizeof bits);
}

/* Moves one plane of block b. A stretch of 0 stands for a single word that has a bit for each code. */
RIDGE_INLINE void move_plane(char *packed, char *plane, size_t b, size_t bits, size_t stretch, bool packing)
{
    const uint32_t mask = RIDGE_BYTES((1U << bits) - 1);
    uint32_t words[4] = {0};
    RIDGE_EACH (j, 8) {
        const place at = stretch ? stored_place(b * RIDGE_BLOCK + 4 * j, bits, stretch) : (place){0, 4 * j};
        const size_t quad = j * bits / 8, shift = j * bits % 8;
        if (packing) {
            uint32_t codes = load_word(plane + at.offset) >> at.shift;
            words[quad] |= ((stretch ? codes : (codes & 15) * 0x204081) & mask) << shift;
        } else {
            uint32_t codes = load_word(packed + quad * sizeof(ridge_quad)) >> shift & mask;
            add_bits(plane + at.offset, (stretch ? codes : codes * 0x1020408 >> 24) << at.shift);
        }
    }
    for (size_t quad = 0; packing && quad < bits; quad++)
        memcpy(packed + quad * sizeof(ridge_quad), &words[quad], sizeof words[quad]);
}

RIDGE_INLINE void exchange(char *packed, char *field, size_t bytes, bool packing)
{
    memcpy(packing ? packed : field, packing ? field : packed, bytes);
}

/* Copies between a stored row, which for unpacking starts as zeros, and a lane. */
RIDGE_INLINE void move_row(char *panel, size_t lane, char *row, size_t k, const ridge_grouping *g,
                           bool packing)
{
    for (; k; k -= g->span, row += ridge_grouped_span_bytes(g) / RIDGE_PANEL) {
        for (size_t i = 0; i < g->halves; i++, panel += RIDGE_HALVES_BYTES)
            exchange(panel + 2 * lane, row + stored[g->id].halves + 2 * i, 2, packing);
        for (size_t i = 0; i < g->sub_quads; i++, panel += sizeof(ridge_quad))
            exchange(panel + 4 * lane, row + stored[g->id].subs + 4 * i, 4, packing);
        for (size_t b = 0; b < g->span / RIDGE_BLOCK; b++, panel += ridge_grouped_block_bytes(g)) {
            if (g->high_bits)
                move_plane(panel + 4 * lane, row + stored[g->id].high, b, g->high_bits,
                           g->span == RIDGE_BLOCK ? 0 : 32, packing);
            move_plane(panel + 4 * lane + g->high_bits * sizeof(ridge_quad), row + stored[g->id].low, b,
                       g->low_bits, low_stretch(g), packing);
        }
    }
}

/* Loading a file is mostly this, so each format gets code of its own. */
static void pack(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
#define PACK(name, span, tuned)                                                                              \
    if (format == &ridge_format_##name)                                                                      \
        move_row(panel, lane, (char *)row, k, &ridge_groupings[GROUPED_##name], true);
    RIDGE_EACH_GROUPED(PACK)
#undef PACK
}

static void unpack(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    memset(row, 0, format->row_bytes(k));
    move_row((char *)panel, lane, row, k, ridge_grouping_of(format), false);
}

static size_t panel_bytes(const ridge_format *format, size_t k)
{
    return RIDGE_PANEL * format->row_bytes(k);
}

const ridge_layout ridge_layout_grouped = {"grouped_r16", 1, panel_bytes, pack, unpack};
