#include "harness/tasks/decisions.h"

#include "harness/tasks/intervals.h"
#include "harness/tasks/kind.h"
#include "kernels/core/common.h"
#include "kernels/core/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A plain bootstrap cannot draw what it has not seen, so with no error or no flip its interval has no width.
 * Ours draws from the items and four imagined ones: two that only the candidate gets right, and two that only
 * the reference does. It is the same remedy as Agresti and Coull's "plus four" for a share. */
enum {
    RESAMPLES = 4000,
    IMAGINED = 4
};

/* A label's F1 is 2 * hits / mentions. */
typedef struct {
    size_t hits, mentions;
} label_tally;

typedef struct {
    label_tally *own, *reference;
    uint32_t *mistakes; /* the labels that an imagined item can be mistaken for: two or more */
    uint32_t n_mistakes;
    double scores[RESAMPLES], deltas[RESAMPLES];
} bootstrap;

static void tally(label_tally *tallies, uint32_t truth, uint32_t decided)
{
    tallies[truth].hits += truth == decided;
    tallies[truth].mentions++;
    tallies[decided].mentions++;
}

/* Clears the tallies for their next use. */
static double take_macro_f1(label_tally *tallies, size_t labels)
{
    double sum = 0, present = 0;
    for (size_t i = 0; i < labels; i++) {
        if (tallies[i].mentions > 0) {
            sum += 2 * (double)tallies[i].hits / (double)tallies[i].mentions;
            present++;
        }
    }
    memset(tallies, 0, labels * sizeof *tallies);
    return sum / present;
}

static double macro_f1(label_tally *tallies, const decision_set *set, const uint32_t *decided)
{
    for (size_t i = 0; i < set->count; i++)
        tally(tallies, set->truth[i], decided[i]);
    return take_macro_f1(tallies, set->labels);
}

/* The labels in the truth, since any other would join the mean with an F1 of 0; or all, if it has but one. */
static void list_mistakes(bootstrap *work, const decision_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        work->mistakes[set->truth[i]] = 1;
    size_t present = 0;
    for (size_t label = 0; label < set->labels; label++)
        present += work->mistakes[label];
    for (uint32_t label = 0; label < set->labels; label++)
        if (work->mistakes[label] || present < 2)
            work->mistakes[work->n_mistakes++] = label;
}

static void draw_item(bootstrap *work, ridge_random *random, const decision_set *set)
{
    uint32_t count = (uint32_t)set->count;
    uint32_t item = ridge_random_below(random, count + IMAGINED);
    if (item < count) {
        tally(work->own, set->truth[item], set->decided[item]);
        tally(work->reference, set->truth[item], (set->reference ? set->reference : set->decided)[item]);
        return;
    }
    uint32_t truth = set->truth[ridge_random_below(random, count)], wrong = truth;
    while (wrong == truth)
        wrong = work->mistakes[ridge_random_below(random, work->n_mistakes)];
    tally(work->own, truth, item % 2 ? truth : wrong);
    tally(work->reference, truth, item % 2 ? wrong : truth);
}

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The middle 95% of the draws, stretched to hold the value if need be. */
static estimate percentile_interval(double value, double *draws)
{
    qsort(draws, RESAMPLES, sizeof *draws, compare_doubles);
    size_t tail = RESAMPLES / 40;
    return (estimate){value, fmin(value, draws[tail - 1]), fmax(value, draws[RESAMPLES - tail])};
}

static void add_f1(task_scores *scores, bootstrap *work, const decision_set *set, uint64_t seed)
{
    list_mistakes(work, set);
    ridge_random random = {seed};
    for (size_t r = 0; r < RESAMPLES; r++) {
        for (size_t i = 0; i < set->count; i++)
            draw_item(work, &random, set);
        work->scores[r] = take_macro_f1(work->own, set->labels);
        work->deltas[r] = work->scores[r] - take_macro_f1(work->reference, set->labels);
    }
    double f1 = macro_f1(work->own, set, set->decided);
    task_metric *metric =
        task_add_metric(scores, "f1_macro", "", set->count, percentile_interval(f1, work->scores));
    if (set->reference) {
        metric->has_delta = true;
        metric->delta = percentile_interval(f1 - macro_f1(work->own, set, set->reference), work->deltas);
    }
}

void decisions_add_accuracy(task_scores *scores, const char *name, const decision_set *set)
{
    size_t n = set->count, right = 0, gained = 0, lost = 0;
    for (size_t i = 0; i < n; i++) {
        right += set->decided[i] == set->truth[i];
        if (set->reference && set->reference[i] != set->decided[i]) {
            gained += set->decided[i] == set->truth[i];
            lost += set->reference[i] == set->truth[i];
        }
    }
    task_metric *accuracy = task_add_metric(scores, name, "", n, interval_share(right, n));
    if (set->reference) {
        accuracy->has_delta = true;
        accuracy->delta = interval_paired_shares(gained, lost, n);
    }
}

void decisions_add_flips(task_scores *scores, const decision_set *set)
{
    if (!set->reference)
        return;
    size_t n = set->count, flipped = 0;
    for (size_t i = 0; i < n; i++)
        flipped += set->reference[i] != set->decided[i];
    task_add_metric(scores, "agreement", "", n, interval_share(n - flipped, n));
    estimate share = interval_share(flipped, n);
    task_add_metric(scores, "flipped", "items", n,
                    (estimate){(double)flipped, share.low * (double)n, share.high * (double)n});
}

ridge_status decisions_score(task_scores *scores, const decision_set *set, uint64_t seed, ridge_error *err)
{
    bootstrap *work = calloc(1, sizeof *work);
    label_tally *tallies = calloc(2 * set->labels, sizeof *tallies);
    uint32_t *mistakes = calloc(set->labels, sizeof *mistakes);
    ridge_status status = work && tallies && mistakes ? RIDGE_OK : ridge_out_of_memory(err);
    if (status == RIDGE_OK) {
        work->own = tallies;
        work->reference = tallies + set->labels;
        work->mistakes = mistakes;
        add_f1(scores, work, set, seed);
        decisions_add_accuracy(scores, "accuracy", set);
        decisions_add_flips(scores, set);
    }
    free(work);
    free(tallies);
    free(mistakes);
    return status;
}
