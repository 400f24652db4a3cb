/* The grouped formats in plain C. */
#include "kernels/formats/grid.h"
#include "kernels/gemm/grouped_lane.h"
#include "kernels/gemm/portable.h"

/* A block of 32. Each repeats the scales of its span, and holds zeros for what its format lacks. */
typedef struct {
    float d[RIDGE_PANEL], m[RIDGE_PANEL];
    int16_t mins[2][RIDGE_PANEL];
    int16_t weights[RIDGE_PANEL][RIDGE_BLOCK]; /* sub * (code - centre) */
} expanded_block;

static int byte_of(words bytes, size_t i)
{
    return (int)((bytes >> 8 * (i % 4) & 255) ^ 128) - 128;
}

static void expand_lane(expanded_block *to, const char *span, size_t b, size_t lane, const ridge_grouping *g)
{
    const char *block = span + ridge_grouped_header_bytes(g) + b * ridge_grouped_block_bytes(g) + 4 * lane;
    const float d = ridge_from_f16(ridge_load_u16(span + 2 * lane));
    const float m = g->mins ? ridge_from_f16(ridge_load_u16(span + RIDGE_HALVES_BYTES + 2 * lane)) : 0;
    to->d[lane] = d;
    to->m[lane] = !g->mins ? 0 : g->groups ? -m : m + (float)g->centre * d;
    for (size_t half = 0; half < 2; half++) {
        const size_t group = (2 * b + half) * g->groups / 16;
        const int sub = g->groups ? byte_of(subs_of(span, lane, group / 4, g), group) : 1;
        to->mins[half][lane] =
            (int16_t)(g->groups && g->mins ? byte_of(mins_of(span, lane, group / 4, g), group) : 0);
        for (size_t j = 4 * half; j < 4 * half + 4; j++) {
            const words codes = codes_of(block, j, g);
            for (size_t i = 0; i < 4; i++) {
                const int code = byte_of(codes, i);
                to->weights[lane][4 * j + i] =
                    (int16_t)(sub * (g->table ? ridge_iq4_levels[code] : code - (int)g->centre));
            }
        }
    }
}

static void expand(void *dst, const void *panel, const ridge_matrix *w)
{
    const ridge_grouping *g = ridge_grouping_of(w->format);
    const size_t blocks = g->span / RIDGE_BLOCK;
    for (size_t b = 0; b < w->cols / RIDGE_BLOCK; b++)
        for (size_t lane = 0; lane < RIDGE_PANEL; lane++)
            expand_lane((expanded_block *)dst + b,
                        (const char *)panel + b / blocks * ridge_grouped_span_bytes(g), b % blocks, lane, g);
}

static size_t expanded_bytes(size_t k)
{
    return k / RIDGE_BLOCK * sizeof(expanded_block);
}

static int32_t dot(const int8_t q[RIDGE_BLOCK], const int16_t weights[RIDGE_BLOCK])
{
    int32_t sum = 0;
    for (size_t i = 0; i < RIDGE_BLOCK; i++)
        sum += q[i] * weights[i];
    return sum;
}

static void products32(float *sums, const void *row, const void *panel, size_t k)
{
    const ridge_a8_sums32 *x = row;
    memset(sums, 0, RIDGE_PANEL * sizeof *sums);
    for (const expanded_block *w = panel; k; k -= RIDGE_BLOCK, x++, w++) {
        for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
            float sum = fmaf((float)dot(x->q, w->weights[lane]), w->d[lane] * x->scale, sums[lane]);
            sums[lane] = fmaf(w->m[lane], x->sum, sum);
        }
    }
}

static void products256(float *sums, const void *row, const void *panel, size_t k)
{
    const ridge_a8_sums256 *x = row;
    memset(sums, 0, RIDGE_PANEL * sizeof *sums);
    for (const expanded_block *w = panel; k; k -= 256, x++, w += 8) {
        for (size_t lane = 0; lane < RIDGE_PANEL; lane++) {
            int32_t codes = 0, mins = 0;
            for (size_t b = 0; b < 8; b++)
                codes += dot(x->q + b * RIDGE_BLOCK, w[b].weights[lane]);
            for (size_t i = 0; i < 16; i++)
                mins += w[i / 2].mins[i % 2][lane] * x->sums16[ridge_a8_sum_place(i)];
            float sum = fmaf((float)codes, w->d[lane] * x->scale, sums[lane]);
            sums[lane] = fmaf((float)mins, w->m[lane] * x->scale, sum);
        }
    }
}

static void many32(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products32);
}

static void many256(const ridge_gemm_tile *tile)
{
    ridge_tile_by_rows(tile, products256);
}

#define VARIANT(weights, span, tuned)                                                                        \
    const ridge_gemm_kernel ridge_gemm_##weights##_scalar = {                                                \
        .variant = {.name = "gemm_" #weights "_scalar",                                                      \
                    .summary = "plain C on integers",                                                        \
                    .kind = RIDGE_KERNEL_GEMM,                                                               \
                    .format = &ridge_format_##weights,                                                       \
                    .priority = 10},                                                                         \
        .layout = &ridge_layout_grouped,                                                                     \
        .activations = &ridge_format_a8_sums##span,                                                          \
        .arith = RIDGE_ARITH_INT8_NARROW,                                                                    \
        .many = many##span,                                                                                  \
        .many_rows = 4,                                                                                      \
        .expand = expand,                                                                                    \
        .expanded_bytes = expanded_bytes,                                                                    \
    };
RIDGE_EACH_GROUPED(VARIANT)
