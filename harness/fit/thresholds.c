#include "harness/fit/thresholds.h"

#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PRICES = 161, /* of a disagreement: from 10,000 full passes down to 1 */
    SWEEPS = 3,
};

typedef struct {
    double score, gain; /* from leaving here */
} candidate;

size_t thresholds_stage(const exit_trial *trial, const double *thresholds, size_t first, size_t n_exits)
{
    while (first < n_exits && !(trial->scores[first] > thresholds[first]))
        first++;
    return first;
}

static int surest_first(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    return x->score != y->score ? (x->score < y->score) - (x->score > y->score)
                                : (x->gain < y->gain) - (x->gain > y->gain);
}

static double expense(const exit_trial *trial, size_t stage, size_t n_exits, double price)
{
    return trial->costs[stage] + (stage < n_exits ? price * (1 - trial->scores[stage]) : 0);
}

/* The best threshold for one exit, with the others as they are. */
static double best_threshold(candidate *room, const double *thresholds, size_t stage, size_t n_exits,
                             double price, const exit_trial *trials, size_t count)
{
    size_t reached = 0;
    for (const exit_trial *trial = trials; trial < trials + count; trial++) {
        if (thresholds_stage(trial, thresholds, 0, n_exits) < stage)
            continue;
        const size_t later = thresholds_stage(trial, thresholds, stage + 1, n_exits);
        room[reached++] = (candidate){trial->scores[stage], expense(trial, later, n_exits, price) -
                                                                expense(trial, stage, n_exits, price)};
    }
    qsort(room, reached, sizeof *room, surest_first);
    double threshold = 1, gain = 0, most = 0;
    for (size_t i = 0; i < reached; i++) {
        gain += room[i].gain;
        if (gain > most && (i + 1 == reached || room[i + 1].score < room[i].score)) {
            most = gain;
            threshold = (ceil(room[i].score * 1e8) - 1) / 1e8; /* just below, in digits that the file keeps */
        }
    }
    return threshold;
}

static size_t count_disagreements(const double *thresholds, size_t n_exits, const exit_trial *trials,
                                  size_t count)
{
    size_t found = 0;
    for (const exit_trial *trial = trials; trial < trials + count; trial++)
        found += trial->answers[thresholds_stage(trial, thresholds, 0, n_exits)] != trial->answers[n_exits];
    return found;
}

ridge_status thresholds_choose(ridge_fitted *fitted, const exit_trial *trials, size_t count, ridge_error *err)
{
    const size_t n_exits = fitted->n_exits;
    candidate *room = calloc(count, sizeof *room);
    fitted->settings = calloc(PRICES + 1, sizeof *fitted->settings);
    if (!room || !fitted->settings) {
        free(room);
        return ridge_out_of_memory(err);
    }
    double full_pass = 0;
    for (size_t i = 0; i < count; i++)
        full_pass += trials[i].costs[n_exits] / (double)count;
    ridge_exit_setting setting = {0};
    for (size_t stage = 0; stage < n_exits; stage++)
        setting.thresholds[stage] = 1;
    fitted->settings[0] = setting;
    fitted->n_settings = 1;
    fitted->n_held_out = count;

    for (int i = 0; i < PRICES; i++) {
        const double price = full_pass * pow(10, 4 - 4.0 * i / (PRICES - 1));
        for (size_t turn = 0; turn < SWEEPS * n_exits; turn++) {
            const size_t stage = n_exits - 1 - turn % n_exits;
            setting.thresholds[stage] =
                best_threshold(room, setting.thresholds, stage, n_exits, price, trials, count);
        }
        setting.disagreements = count_disagreements(setting.thresholds, n_exits, trials, count);
        /* Of neighbours that disagree as often, only the last can ever be chosen. */
        fitted->n_settings += setting.disagreements != fitted->settings[fitted->n_settings - 1].disagreements;
        fitted->settings[fitted->n_settings - 1] = setting;
    }
    free(room);
    return RIDGE_OK;
}
