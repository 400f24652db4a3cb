#include "kernels/gemm/layouts.h"

#include "kernels/core/common.h"
#include "kernels/formats/a16.h"

static size_t panel_bytes(const ridge_format *format, size_t k)
{
    return RIDGE_PANEL * format->row_bytes(k);
}

/* Copies count items of the given size between two strided runs. */
RIDGE_INLINE void copy_strided(void *dst, size_t dst_stride, const void *src, size_t src_stride, size_t count,
                               size_t size)
{
    for (size_t i = 0; i < count; i++)
        memcpy((char *)dst + i * dst_stride, (const char *)src + i * src_stride, size);
}

/* Flipping the top bit turns a signed byte into itself plus 128, and back. */
#define FLIP 0x80808080U

static void copy_quads(void *dst, size_t dst_stride, const void *src, size_t src_stride, size_t count,
                       uint32_t flip)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t bytes;
        memcpy(&bytes, (const char *)src + i * src_stride, sizeof bytes);
        bytes ^= flip;
        memcpy((char *)dst + i * dst_stride, &bytes, sizeof bytes);
    }
}

static void pack_rows(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
    memcpy((char *)panel + lane * format->row_bytes(k), row, format->row_bytes(k));
}

static void unpack_rows(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    memcpy(row, (const char *)panel + lane * format->row_bytes(k), format->row_bytes(k));
}

const ridge_layout ridge_layout_rows = {"rows", 1, panel_bytes, pack_rows, unpack_rows};

static void pack_floats(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
    if (format->row_bytes(1) == 4)
        copy_strided((float *)panel + lane, 4 * RIDGE_PANEL, row, 4, k, 4);
    else
        copy_strided((uint16_t *)panel + lane, 2 * RIDGE_PANEL, row, 2, k, 2);
}

static void unpack_floats(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    if (format->row_bytes(1) == 4)
        copy_strided(row, 4, (const float *)panel + lane, 4 * RIDGE_PANEL, k, 4);
    else
        copy_strided(row, 2, (const uint16_t *)panel + lane, 2 * RIDGE_PANEL, k, 2);
}

const ridge_layout ridge_layout_floats = {"floats_r16", 1, panel_bytes, pack_floats, unpack_floats};

static size_t pairs_panel_bytes(const ridge_format *format, size_t k)
{
    return panel_bytes(format, ridge_a16_padded(k));
}

static void pack_pairs(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
    (void)format;
    uint16_t(*pairs)[RIDGE_PANEL][2] = panel;
    copy_strided(pairs[0][lane], sizeof *pairs, row, 4, k / 2, 4);
    for (size_t i = k / 2 * 2; i < ridge_a16_padded(k); i++)
        pairs[i / 2][lane][i % 2] = i < k ? ridge_load_u16((const char *)row + 2 * i) : 0;
}

static void unpack_pairs(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    (void)format;
    const uint16_t(*pairs)[RIDGE_PANEL][2] = (const uint16_t(*)[RIDGE_PANEL][2])panel;
    copy_strided(row, 4, pairs[0][lane], sizeof *pairs, k / 2, 4);
    if (k % 2)
        ridge_store_u16((char *)row + 2 * (k - 1), pairs[k / 2][lane][0]);
}

const ridge_layout ridge_layout_bf16_pairs = {"bf16_pairs_r16", 1, pairs_panel_bytes, pack_pairs,
                                              unpack_pairs};

/* Q4_0 and Q8_0 alike: a block is an f16 and some quads' worth of bytes, and a slice is 16 blocks. */
static void pack_blocks(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
    size_t bytes = format->row_bytes(RIDGE_BLOCK);
    char *slice = panel;
    for (const char *block = row; k; k -= RIDGE_BLOCK, block += bytes, slice += RIDGE_PANEL * bytes) {
        memcpy(slice + 2 * lane, block, 2);
        copy_quads(slice + 2 * RIDGE_PANEL + 4 * lane, sizeof(ridge_quad), block + 2, 4, bytes / 4,
                   format == &ridge_format_q8_0 ? FLIP : 0);
    }
}

static void unpack_blocks(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    size_t bytes = format->row_bytes(RIDGE_BLOCK);
    const char *slice = panel;
    for (char *block = row; k; k -= RIDGE_BLOCK, block += bytes, slice += RIDGE_PANEL * bytes) {
        memcpy(block, slice + 2 * lane, 2);
        copy_quads(block + 2, 4, slice + 2 * RIDGE_PANEL + 4 * lane, sizeof(ridge_quad), bytes / 4,
                   format == &ridge_format_q8_0 ? FLIP : 0);
    }
}

const ridge_layout ridge_layout_q4_0 = {"q4_0_r16", 1, panel_bytes, pack_blocks, unpack_blocks};
const ridge_layout ridge_layout_q8_0 = {"q8_0_r16", 1, panel_bytes, pack_blocks, unpack_blocks};

static void pack_int8(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
    (void)format;
    ridge_int8_panel *to = panel;
    to->scale[lane] = ridge_load_float(row);
    copy_quads(to->quads[0][lane], sizeof(ridge_quad), (const char *)row + sizeof(float), 4, k / 4, FLIP);
}

static void unpack_int8(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    (void)format;
    const ridge_int8_panel *from = panel;
    memcpy(row, &from->scale[lane], sizeof(float));
    copy_quads((char *)row + sizeof(float), 4, from->quads[0][lane], sizeof(ridge_quad), k / 4, FLIP);
}

const ridge_layout ridge_layout_int8 = {"int8_r16", 1, panel_bytes, pack_int8, unpack_int8};

static size_t int4_panel_bytes(const ridge_format *format, size_t k)
{
    return ridge_round_up(panel_bytes(format, k), 32);
}

/* Copies between a stored row and a lane, whichever way `packing` says. */
static void move_int4(char *row, const void *panel, size_t lane, size_t k, bool packing)
{
    for (size_t s = 0; s * RIDGE_INT4_SPAN < k; s++) {
        ridge_int4_span span = ridge_int4_span_of(panel, k, s);
        row = ridge_exchange(row, &span.d[lane], 2, packing);
        for (size_t b = 0; b < span.blocks; b++) {
            row = ridge_exchange(row, &span.subs[b][lane], 1, packing);
            for (size_t j = 0; j < 4; j++)
                row = ridge_exchange(row, span.quads[4 * b + j][lane], 4, packing);
        }
    }
}

static void pack_int4(void *panel, size_t lane, const void *row, const ridge_format *format, size_t k)
{
    (void)format;
    move_int4((char *)row, panel, lane, k, true);
}

static void unpack_int4(void *row, const void *panel, size_t lane, const ridge_format *format, size_t k)
{
    (void)format;
    move_int4(row, panel, lane, k, false);
}

const ridge_layout ridge_layout_int4 = {"int4_r16", 1, int4_panel_bytes, pack_int4, unpack_int4};
