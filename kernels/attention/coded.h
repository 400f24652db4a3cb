/* Attention on a q8_0 or q4_0 cache in integers, for any width of vector.
 *
 * Each query is rounded to 16 bits under one step of its own. So are each row's weights over the tile, once
 * for every block of 32 elements, after they have taken the values' scales. Both products then multiply pairs
 * of 16-bit words, twice as many an instruction as floats. The sums are exact: the longest has 256 terms of
 * at most 2^15 * 2^7. A key that a row does not see has a weight of 0, so rows do not affect each other.
 *
 * The including header defines, for its instruction set:
 *
 *   LANES, ROWS, WITH_ROWS   floats in a vector; rows at a time; and a RIDGE_WITH_COUNT for those
 *   pair_sums                a vector of running sums, with add_pairs() and total_of()
 *   larger_ints(), largest_int(), scales_at(), round_run() and to_weights() */
#ifndef RIDGE_ATTENTION_CODED_H
#define RIDGE_ATTENTION_CODED_H

#include "kernels/attention/coded_layout.h"
#include "kernels/dequant/kernel.h"

enum {
    RUN = 16,             /* steps that are rounded, and multiplied, together */
    VECTORS = 16 / LANES, /* in a line of a panel, and in a run of floats */
    LARGEST_WORD = 32767,
};

#define FIXED_POINT (0.5F / LARGEST_WORD)

/* One run of every row. */
typedef struct {
    _Alignas(32) int16_t of[ROWS][RUN];
} word_run;

/* The bits of magnitudes, which compare as the magnitudes do, with NaN above all. */
RIDGE_INLINE ints magnitude_bits(floats x)
{
    return (ints)x & INT32_MAX;
}

/* Rounds a row's floats from first to last, given their largest magnitudes, and returns the step. */
RIDGE_INLINE float round_row(word_run *runs, size_t row, const float *x, size_t first, size_t last, ints most)
{
    const float largest = ridge_larger(ridge_bits_float((uint32_t)largest_int(most)), 0x1p-100F);
    const float inverse = LARGEST_WORD / largest;
    for (size_t i = first; i < last; i += RUN)
        round_run(runs[i / RUN].of[row], x + i, inverse);
    return largest * (1.0F / LARGEST_WORD);
}

RIDGE_INLINE void clear_sums(pair_sums sums[][VECTORS], size_t rows)
{
    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, VECTORS)
            sums[row][v] = (pair_sums){0};
}

/* Adds the products of some runs with a panel's codes, and prefetches as many bytes from `ahead` on. */
RIDGE_INLINE void add_runs(pair_sums sums[][VECTORS], const word_run *run, size_t count, const char *codes,
                           const char *ahead, size_t bits, size_t rows)
{
    const size_t pairs_a_line = 16 / bits, run_bytes = ridge_steps_bytes(RUN, bits);
    for (const word_run *end = run + count; run < end; run++, codes += run_bytes, ahead += run_bytes) {
        RIDGE_EACH (pair, RUN / 2) {
            const size_t line = pair / pairs_a_line * 64, above = 16 - bits * (pair % pairs_a_line + 1);
            if (pair % pairs_a_line == 0)
                __builtin_prefetch(ahead + line, 0, 2);
            words wide[VECTORS];
            RIDGE_EACH (v, VECTORS)
                wide[v] = (words)(((const raw_words *)(codes + line))[v] << above) >> (16 - bits);
            RIDGE_EACH (row, rows)
                RIDGE_EACH (v, VECTORS)
                    sums[row][v] = add_pairs(sums[row][v], &run->of[row][2 * pair], wide[v]);
        }
    }
}

/* A tile on its way. Keys from first to last are whole panels, and cover all that its rows see. */
typedef struct {
    _Alignas(64) float scores[ROWS][RIDGE_KEY_TILE];
    word_run runs[RIDGE_MAX_HEAD_DIM / RUN]; /* the queries, and later the weights */
    float steps[ROWS];                       /* what a unit of those is worth */
    const ridge_attention_tile *tile;
    size_t first, last;
} coded_tile;

static inline void round_queries(coded_tile *t)
{
    const size_t head_dim = t->tile->head_dim;
    for (size_t row = 0; row < t->tile->rows; row++) {
        const float *q = t->tile->q + row * head_dim;
        ints most = {0};
        for (size_t i = 0; i < head_dim; i += LANES)
            most = larger_ints(most, magnitude_bits(*(const floats *)(q + i)));
        t->steps[row] = round_row(t->runs, row, q, 0, head_dim, most);
    }
}

/* Scores are left in units of their query's step. Meanwhile the tile's values are prefetched. */
RIDGE_INLINE void score_keys(coded_tile *t, size_t bits, size_t rows)
{
    const size_t head_dim = t->tile->head_dim, to_values = ridge_side_bytes(head_dim, bits);
    for (size_t key = t->first; key < t->last; key += 16) {
        const char *page = t->tile->pages[key / RIDGE_PAGE];
        const char *codes = page + ridge_lane_at(RIDGE_KEYS, key % RIDGE_PAGE, 0, head_dim, bits);
        const char *scales = page + ridge_scale_at(RIDGE_KEYS, key % RIDGE_PAGE, 0, head_dim, bits);
        for (size_t i = 0; i < head_dim; i += RIDGE_BLOCK) {
            pair_sums sums[ROWS][VECTORS];
            clear_sums(sums, rows);
            __builtin_prefetch(scales + to_values, 0, 2);
            add_runs(sums, t->runs + i / RUN, RIDGE_BLOCK / RUN, codes, codes + to_values, bits, rows);
            RIDGE_EACH (v, VECTORS) {
                const floats scale = scales_at(scales + v * LANES * sizeof(uint16_t));
                RIDGE_EACH (row, rows) {
                    floats *score = (floats *)&t->scores[row][key] + v, part = total_of(sums[row][v]) * scale;
                    if (i)
                        part += *score;
                    *score = part;
                }
            }
            codes += ridge_steps_bytes(RIDGE_BLOCK, bits);
            scales += RIDGE_PAGE * sizeof(uint16_t);
        }
    }
}

/* Rounds each weight times the scale that its value has for the block from element i. */
RIDGE_INLINE void round_weights(coded_tile *t, size_t i, size_t bits, size_t rows)
{
    _Alignas(64) float scaled[ROWS][RIDGE_KEY_TILE];
    const size_t scales_from = ridge_scale_at(RIDGE_VALUES, 0, i, t->tile->head_dim, bits);
    ints most[ROWS] = {{0}};
    for (size_t key = t->first; key < t->last; key += LANES) {
        const floats scale =
            scales_at(t->tile->pages[key / RIDGE_PAGE] + scales_from + key % RIDGE_PAGE * sizeof(uint16_t));
        RIDGE_EACH (row, rows) {
            const floats weight = *(floats *)&t->scores[row][key];
            *(floats *)&scaled[row][key] = weight * scale;
            most[row] = larger_ints(most[row], magnitude_bits(weight * scale));
        }
    }
    RIDGE_EACH (row, rows)
        t->steps[row] = round_row(t->runs, row, scaled[row], t->first, t->last, most[row]);
}

/* Gives the 16 outputs from element i. Meanwhile the next tile's keys are prefetched. */
RIDGE_INLINE void weigh_values(const coded_tile *t, size_t i, size_t bits, size_t rows)
{
    const ridge_attention_tile *tile = t->tile;
    const size_t head_dim = tile->head_dim, to_values = ridge_side_bytes(head_dim, bits);
    pair_sums sums[ROWS][VECTORS];
    clear_sums(sums, rows);
    for (size_t key = t->first, count; key < t->last; key += count) {
        count = ridge_min(t->last - key, RIDGE_PAGE - key % RIDGE_PAGE);
        const size_t at = ridge_lane_at(RIDGE_VALUES, key % RIDGE_PAGE, i, head_dim, bits);
        const char *codes = tile->pages[key / RIDGE_PAGE] + at, *next = tile->next[key / RIDGE_PAGE];
        if (next)
            __builtin_prefetch(next + ridge_scale_at(RIDGE_KEYS, i % RIDGE_BLOCK * 2, i, head_dim, bits), 0,
                               2);
        add_runs(sums, t->runs + key / RUN, count / RUN, codes, next ? next + at - to_values : codes, bits,
                 rows);
    }
    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, VECTORS)
            ((floats *)(tile->out + row * head_dim + i))[v] = total_of(sums[row][v]) * t->steps[row];
}

RIDGE_INLINE void sum_values(coded_tile *t, size_t bits, size_t rows)
{
    for (size_t i = 0; i < t->tile->head_dim; i += 16) {
        if (i % RIDGE_BLOCK == 0)
            round_weights(t, i, bits, rows);
        weigh_values(t, i, bits, rows);
    }
}

RIDGE_INLINE void attend_codes(const ridge_attention_tile *tile, size_t bits)
{
    coded_tile t;
    t.tile = tile;
    t.first = tile->visible[0].begin / 16 * 16;
    t.last = ridge_round_up(tile->visible[tile->rows - 1].end, 16);
    round_queries(&t);
    WITH_ROWS(tile->rows, score_keys, &t, bits);
    for (size_t row = 0; row < tile->rows; row++) {
        tile->softmax[row] =
            to_weights(t.scores[row], t.first, t.last, tile->visible[row], tile->scale * t.steps[row]);
        tile->softmax[row].max *= t.steps[row];
    }
    WITH_ROWS(tile->rows, sum_values, &t, bits);
}

#endif
