/* Nothing is sorted. One pass finds the largest logit of each block of the row, and later passes skip the
 * blocks that cannot matter. Top-k and top-p then select among the few tokens that are left. */
#include <ridge/sampling.h>

#include "kernels/core/common.h"
#include "kernels/core/random.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Loops over a block, four lanes at a time, become vector code. */
#define BLOCK 64
#define LN_2 0.69314718056F

typedef struct {
    float logit, weight;
} candidate;

struct ridge_sampler {
    size_t vocab;
    float *peaks; /* the largest logit of each block */
    candidate *candidates;
};

typedef struct {
    const float *logits, *peaks;
    size_t count, blocks;
    float tail[BLOCK]; /* the last block, filled up with -infinity */
    float most, scale; /* a token's weight is exp((logit - most) * scale) */
} logit_row;

ridge_status ridge_sampling_check(const ridge_sampling *sampling, ridge_error *err)
{
    RIDGE_TRY(ridge_check_version(sampling->version, "ridge_sampling", err));
    if (!(sampling->temperature >= 0 && sampling->temperature <= 1e6))
        return ridge_fail(err, RIDGE_INVALID, "a temperature is from 0 to a million, not %g",
                          sampling->temperature);
    if (!(sampling->top_p >= 0 && sampling->top_p <= 1))
        return ridge_fail(err, RIDGE_INVALID, "top_p is from 0 to 1, not %g", sampling->top_p);
    return RIDGE_OK;
}

ridge_status ridge_sampler_create(ridge_sampler **out, size_t vocab, ridge_error *err)
{
    if (vocab == 0 || vocab > INT32_MAX)
        return ridge_fail(err, RIDGE_INVALID, "cannot sample from %zu tokens", vocab);
    ridge_sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return ridge_out_of_memory(err);
    *sampler = (ridge_sampler){vocab, calloc(ridge_div_up(vocab, BLOCK), sizeof(float)),
                               calloc(vocab, sizeof(candidate))};
    if (!sampler->peaks || !sampler->candidates) {
        ridge_sampler_free(sampler);
        return ridge_out_of_memory(err);
    }
    *out = sampler;
    return RIDGE_OK;
}

void ridge_sampler_free(ridge_sampler *sampler)
{
    if (!sampler)
        return;
    free(sampler->peaks);
    free(sampler->candidates);
    free(sampler);
}

/* b, unless a is larger. So a NaN in a is passed over. */
static inline float larger(float a, float b)
{
    return a > b ? a : b;
}

static const float *block_of(const logit_row *row, size_t block)
{
    return block + 1 < row->blocks ? row->logits + block * BLOCK : row->tail;
}

static float block_peak(const float *logits)
{
    float lanes[4] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX};
    for (size_t at = 0; at < BLOCK; at += 4)
        for (size_t i = 0; i < 4; i++)
            lanes[i] = larger(logits[at + i], lanes[i]);
    return larger(larger(lanes[0], lanes[1]), larger(lanes[2], lanes[3]));
}

static void read_row(logit_row *row, ridge_sampler *sampler, const float *logits, size_t count,
                     const ridge_sampling *sampling)
{
    assert(count > 0 && count <= sampler->vocab);
    *row = (logit_row){.logits = logits,
                       .peaks = sampler->peaks,
                       .count = count,
                       .blocks = ridge_div_up(count, BLOCK),
                       .most = -FLT_MAX,
                       .scale = (float)(1 / fmax(sampling->temperature, 1e-30))};
    for (size_t i = 0, at = (row->blocks - 1) * BLOCK; i < BLOCK; i++, at++)
        row->tail[i] = at < count ? logits[at] : -INFINITY;
    for (size_t block = 0; block < row->blocks; block++) {
        sampler->peaks[block] = block_peak(block_of(row, block));
        row->most = larger(sampler->peaks[block], row->most);
    }
}

/* The first token from `from` on whose logit is at least floor, or row->count. */
static inline size_t next_kept(const logit_row *row, size_t from, float floor)
{
    while (from < row->count) {
        if (row->logits[from] >= floor)
            return from;
        from++;
        while (from % BLOCK == 0 && from < row->count && row->peaks[from / BLOCK] < floor)
            from += BLOCK;
    }
    return row->count;
}

/* A token's weight to within a few millionths of it, and 0 below the floor. libm's expf() is a call for each
 * token, and this is vector code. The floor is within 64 of the most, after scaling. */
static inline float weight_of(float logit, float most, float scale, float floor)
{
    const float rounder = 0x1.8p23F; /* a sum with this holds the nearest integer in its low bits */
    float power = (logit - most) * scale * (1 / LN_2), shifted = power + rounder;
    float x = (power - (shifted - rounder)) * LN_2;
    float series =
        1 + x * (1 + x * (1.0F / 2 + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120 + x * (1.0F / 720))))));
    uint32_t bits, exponent;
    memcpy(&bits, &series, sizeof bits);
    memcpy(&exponent, &shifted, sizeof exponent);
    bits = (bits + (exponent << 23)) & -(uint32_t)(logit >= floor);
    memcpy(&series, &bits, sizeof series);
    return series;
}

static double total_weight(const logit_row *row, float floor)
{
    double total = 0;
    for (size_t block = 0; block < row->blocks; block++) {
        if (row->peaks[block] < floor)
            continue;
        const float *logits = block_of(row, block);
        float lanes[4] = {0};
        for (size_t at = 0; at < BLOCK; at += 4)
            for (size_t i = 0; i < 4; i++)
                lanes[i] += weight_of(logits[at + i], row->most, row->scale, floor);
        total += (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    }
    return total;
}

/* Going down from the largest, the logit at which the weights add up to the target; or the least logit. A
 * quickselect, which overwrites the candidates. */
static float select_logit(candidate *items, size_t count, double target)
{
    for (ridge_random random = {0};;) {
        float pivot = items[ridge_random_below(&random, (uint32_t)count)].logit;
        double above = 0, equal = 0;
        for (size_t i = 0; i < count; i++) {
            above += items[i].weight * (float)(items[i].logit > pivot);
            equal += items[i].weight * (float)(items[i].logit == pivot);
        }
        bool higher = above >= target;
        target -= higher ? 0 : above + equal;
        size_t kept = 0;
        for (size_t i = 0; target > 0 && i < count; i++) {
            candidate item = items[i];
            items[kept] = item;
            kept += higher ? item.logit > pivot : item.logit < pivot;
        }
        if (!kept)
            return pivot;
        count = kept;
    }
}

static float top_k_cutoff(candidate *items, const logit_row *row, size_t k)
{
    /* At least k logits reach the kth largest peak. */
    float floor = -FLT_MAX;
    if (k <= row->blocks) {
        for (size_t block = 0; block < row->blocks; block++)
            items[block] = (candidate){row->peaks[block], 1};
        floor = select_logit(items, row->blocks, (double)k);
    }
    size_t count = 0;
    for (size_t i = next_kept(row, 0, floor); i < row->count; i = next_kept(row, i + 1, floor))
        items[count++] = (candidate){row->logits[i], 1};
    return select_logit(items, count, (double)k);
}

static float top_p_cutoff(candidate *items, const logit_row *row, double p, float floor)
{
    floor = larger(row->most - 64 / row->scale, floor);
    double total = total_weight(row, floor);
    /* Tokens that each weigh less than this cannot together make up the share that is dropped. */
    double slight = (1 - p) * total / (double)row->count / 2;
    floor = larger(row->most + (float)log(slight) / row->scale, floor);
    size_t count = 0;
    for (size_t i = next_kept(row, 0, floor); i < row->count; i = next_kept(row, i + 1, floor))
        items[count++] = (candidate){row->logits[i], weight_of(row->logits[i], row->most, row->scale, floor)};
    return select_logit(items, count, p * total);
}

/* A row whose largest logit is not finite has no softmax. */
static bool is_greedy(const logit_row *row, const ridge_sampling *sampling)
{
    return sampling->temperature == 0 || !(fabsf(row->most) < FLT_MAX);
}

static float cutoff_of(ridge_sampler *sampler, const logit_row *row, const ridge_sampling *sampling)
{
    if (is_greedy(row, sampling))
        return row->most;
    float cutoff = -FLT_MAX;
    if (sampling->top_k && sampling->top_k < row->count)
        cutoff = top_k_cutoff(sampler->candidates, row, sampling->top_k);
    if (sampling->top_p > 0 && sampling->top_p < 1)
        cutoff = top_p_cutoff(sampler->candidates, row, sampling->top_p, cutoff);
    return cutoff;
}

float ridge_sampler_cutoff(ridge_sampler *sampler, const float *logits, size_t count,
                           const ridge_sampling *sampling)
{
    logit_row row;
    read_row(&row, sampler, logits, count, sampling);
    return cutoff_of(sampler, &row, sampling);
}

/* The Gumbel-max rule: the largest of logit / temperature - log(-log(1 - u)), with a uniform u for each
 * token, follows the softmax. A token's u does not depend on which others are kept. */
static size_t draw_kept(const logit_row *row, float cutoff, uint64_t key)
{
    size_t chosen = 0;
    double best = -INFINITY;
    for (size_t block = 0; block < row->blocks; block++) {
        if (row->peaks[block] < cutoff)
            continue;
        /* The noise is below -log(u), so only a u under this bound can win. Few tokens need a logarithm. */
        double bound = 2 * exp((double)(row->peaks[block] - row->most) * row->scale - best);
        uint64_t most_bits = bound < 1 ? (uint64_t)(bound * 0x1p64) : UINT64_MAX;
        const float *logits = block_of(row, block);
        for (size_t i = 0; i < BLOCK; i++) {
            uint64_t bits = ridge_random_at(key, block * BLOCK + i);
            if (bits > most_bits || !(logits[i] >= cutoff))
                continue;
            double u = (double)(bits >> 11 | 1) * 0x1p-53;
            double score = (double)(logits[i] - row->most) * row->scale - log(-log1p(-u));
            if (score > best) {
                best = score;
                chosen = block * BLOCK + i;
            }
        }
    }
    return chosen;
}

int32_t ridge_sampler_draw(ridge_sampler *sampler, const float *logits, size_t count,
                           const ridge_sampling *sampling, uint64_t position)
{
    logit_row row;
    read_row(&row, sampler, logits, count, sampling);
    if (is_greedy(&row, sampling)) {
        size_t first = next_kept(&row, 0, row.most);
        return first < count ? (int32_t)first : 0;
    }
    uint64_t key = ridge_random_at(ridge_random_at(sampling->seed, 0), position);
    return (int32_t)draw_kept(&row, cutoff_of(sampler, &row, sampling), key);
}
