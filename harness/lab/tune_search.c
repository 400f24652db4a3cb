#include "harness/lab/tune.h"

#include "kernels/core/common.h"

#include <math.h>

/* A smaller gain is not worth a machine that differs from others. */
#define LEAST_GAIN 1.03

/* The shapes with from `least` to `most` tokens. */
typedef struct {
    const kernel_shape *shapes;
    size_t count, least, most;
} shape_range;

static shape_range range_of(const tune_search *search, size_t least, size_t most)
{
    return (shape_range){search->shapes->items, search->shapes->count, least, most};
}

/* Sets *gain to the candidate's best real speed-up, or to 0 if it has none or is really slower anywhere. */
static ridge_status contest(double *gain, const tune_search *search, ridge_tuning candidate,
                            shape_range range, ridge_error *err)
{
    *gain = 0;
    for (const kernel_shape *shape = range.shapes; shape < range.shapes + range.count; shape++) {
        if (shape->m < range.least || shape->m > range.most)
            continue;
        duel_outcome duel;
        RIDGE_TRY(search->duel(&duel, search->user, (ridge_tuning[]){search->choice, candidate}, shape, err));
        if (duel.verdict == DUEL_SLOWER) {
            *gain = 0;
            break;
        }
        if (duel.verdict == DUEL_FASTER && duel.speedup.value >= LEAST_GAIN)
            *gain = fmax(*gain, duel.speedup.value);
    }
    return RIDGE_OK;
}

/* Of many candidates one will win by luck, so a winner has to win again. */
static ridge_status challenge(tune_search *search, ridge_tuning candidate, shape_range range,
                              ridge_error *err)
{
    double gain;
    search->tried++;
    RIDGE_TRY(contest(&gain, search, candidate, range, err));
    if (gain > 0)
        RIDGE_TRY(contest(&gain, search, candidate, range, err));
    if (gain > 0) {
        search->choice = candidate;
        search->gain = fmax(search->gain, gain);
    }
    return RIDGE_OK;
}

ridge_status tune_variant(tune_search *search, const ridge_variant *variant, ridge_error *err)
{
    return challenge(search, (ridge_tuning){.variant = variant, .preferred = true},
                     range_of(search, 0, SIZE_MAX), err);
}

static ridge_status tune_blocking(tune_search *search, const ridge_tuning *defaults, ridge_error *err)
{
    const shape_range many = range_of(search, defaults->many_from, SIZE_MAX);
    const size_t bytes = defaults->block_bytes, tasks = defaults->tasks_a_thread;
    const size_t block_sizes[] = {bytes / 4, bytes / 2, bytes * 2, bytes * 4};
    const size_t task_counts[] = {ridge_div_up(tasks, 3), tasks * 3};
    for (size_t i = 0; i < RIDGE_COUNT(block_sizes); i++) {
        ridge_tuning candidate = search->choice;
        candidate.block_bytes = block_sizes[i];
        RIDGE_TRY(challenge(search, candidate, many, err));
    }
    for (size_t i = 0; search->threads > 1 && i < RIDGE_COUNT(task_counts); i++) {
        ridge_tuning candidate = search->choice;
        candidate.tasks_a_thread = task_counts[i];
        RIDGE_TRY(challenge(search, candidate, many, err));
    }
    return RIDGE_OK;
}

/* Gives the many-token path one token fewer for as long as it wins there, on the first shape's weights. */
static ridge_status tune_hand_over(tune_search *search, const ridge_tuning *defaults, ridge_error *err)
{
    for (size_t tokens = defaults->many_from - 1; tokens > 0; tokens--) {
        kernel_shape shape = shape_of_gemm(tokens, search->shapes->items[0].n, search->shapes->items[0].k);
        ridge_tuning candidate = search->choice;
        candidate.many_from = tokens;
        RIDGE_TRY(challenge(search, candidate, (shape_range){&shape, 1, tokens, tokens}, err));
        if (search->choice.many_from != tokens)
            break;
    }
    return RIDGE_OK;
}

ridge_status tune_sizes(tune_search *search, const ridge_tuning *defaults, ridge_error *err)
{
    RIDGE_TRY(tune_blocking(search, defaults, err));
    for (size_t streams = defaults->streams / 2; streams > 0; streams /= 2) {
        ridge_tuning candidate = search->choice;
        candidate.streams = streams;
        RIDGE_TRY(challenge(search, candidate, range_of(search, 1, defaults->many_from - 1), err));
    }
    return tune_hand_over(search, defaults, err);
}
