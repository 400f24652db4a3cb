#include "models/encode/pooling.h"

#include "models/encode/answers.h"

#include <math.h>
#include <string.h>

/* What the score of the mean adds to a label's votes: enough to break a tie, and to keep logits finite. */
#define TIE_BREAK 1e-3
#define LEAST_VOTES 1e-12

const char *ridge_chunk_pooling_name(ridge_chunk_pooling pooling)
{
    static const char *const names[] = {"mean", "max", "vote"};
    return pooling < RIDGE_CHUNKS_END ? names[pooling] : NULL;
}

/* Unlike fmaxf(), this keeps a NaN, which must not pass for an answer. */
static void keep_larger(float *out, const float *row, size_t width)
{
    for (size_t i = 0; i < width; i++)
        out[i] = row[i] > out[i] || isnan(row[i]) ? row[i] : out[i];
}

static void add_tokens(float *out, const float *rows, size_t count, size_t width, ridge_token_pooling pooling)
{
    const double n = (double)count;
    const bool weighted = pooling == RIDGE_TOKENS_WEIGHTED;
    const double divisor = weighted ? n * (n + 1) / 2 : pooling == RIDGE_TOKENS_SQRT ? sqrt(n) : n;
    for (size_t column = 0; column < width; column++) {
        double sum = 0;
        for (size_t row = 0; row < count; row++)
            sum += (weighted ? (double)(row + 1) : 1) * rows[row * width + column];
        out[column] = (float)(sum / divisor);
    }
}

void ridge_pool_tokens(float *out, const float *rows, size_t count, size_t width, ridge_token_pooling pooling)
{
    memcpy(out, rows + (pooling == RIDGE_TOKENS_LAST ? count - 1 : 0) * width, width * sizeof *out);
    if (pooling == RIDGE_TOKENS_MAX)
        for (size_t row = 1; row < count; row++)
            keep_larger(out, rows + row * width, width);
    else if (pooling != RIDGE_TOKENS_FIRST && pooling != RIDGE_TOKENS_LAST)
        add_tokens(out, rows, count, width, pooling);
}

void ridge_normalize_row(float *row, size_t width)
{
    double squares = 0;
    for (size_t i = 0; i < width; i++)
        squares += (double)row[i] * row[i];
    const double length = fmax(sqrt(squares), 1e-12);
    for (size_t i = 0; i < width; i++)
        row[i] = (float)(row[i] / length);
}

/* Whether each label is a question of its own, with a sigmoid. */
static bool one_by_one(const ridge_model_info *info)
{
    return info->multi_label || info->output_width == 1;
}

void ridge_chunk_tally_add(ridge_chunk_tally *tally, float *out, const float *row, size_t tokens)
{
    const size_t width = tally->info->output_width;
    if (tally->chunks == 0)
        memcpy(out, row, width * sizeof *out);
    keep_larger(out, row, width);
    const size_t best = ridge_argmax(row, width);
    for (size_t i = 0; i < width; i++) {
        tally->sums[i] += (double)tokens * row[i];
        tally->votes[i] += one_by_one(tally->info) ? row[i] > 0 : i == best;
    }
    tally->tokens += (double)tokens;
    tally->chunks++;
}

/* row holds the mean of the logits. */
static void count_votes(float *row, const ridge_chunk_tally *tally)
{
    ridge_label_scores(row, tally->info);
    for (size_t i = 0; i < tally->info->output_width; i++) {
        double yes = tally->votes[i] + TIE_BREAK * row[i];
        double rest = tally->chunks + TIE_BREAK - (one_by_one(tally->info) ? yes : 0);
        row[i] = (float)log((yes + LEAST_VOTES) / fmax(rest, LEAST_VOTES));
    }
}

void ridge_chunk_tally_finish(ridge_chunk_tally *tally, float *out)
{
    const size_t width = tally->info->output_width;
    if (tally->chunks > 1 && tally->pooling != RIDGE_CHUNKS_MAX) {
        for (size_t i = 0; i < width; i++)
            out[i] = (float)(tally->sums[i] / tally->tokens);
        if (tally->pooling == RIDGE_CHUNKS_VOTE)
            count_votes(out, tally);
    }
    memset(tally->sums, 0, width * sizeof *tally->sums);
    memset(tally->votes, 0, width * sizeof *tally->votes);
    tally->tokens = tally->chunks = 0;
}
