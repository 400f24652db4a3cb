#include "harness/tasks/f1.h"

#include "harness/tasks/intervals.h"
#include "kernels/core/common.h"
#include "kernels/core/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A plain bootstrap cannot draw what it has not seen, so with no error or no flip its interval has no width.
 * Ours draws from the units and four imagined ones: two that only the candidate gets right, and two that only
 * the reference does. It is the same remedy as Agresti and Coull's "plus four" for a share. */
enum {
    IMAGINED = 4
};

enum {
    OWN,
    REFERENCE
};

/* A label's F1 is 2 * hits / mentions. */
typedef struct {
    uint32_t hits[2], mentions[2];
} label_tally;

typedef struct {
    double scores[BOOTSTRAP_DRAWS], deltas[BOOTSTRAP_DRAWS];
} figure_draws;

typedef struct {
    const f1_input *input;
    label_tally *tallies;
    uint32_t *weights;  /* how often each unit was drawn, the imagined ones last */
    uint32_t *truths;   /* the label of each true mark */
    uint32_t *mistakes; /* the labels that an imagined item can be mistaken for */
    uint32_t n_truths, n_mistakes;
    figure_draws *draws; /* macro, micro, and any labels */
    ridge_random random;
} bootstrap;

static void tally_marks(bootstrap *work, const uint32_t *weights)
{
    const f1_input *input = work->input;
    memset(work->tallies, 0, input->labels * sizeof *work->tallies);
    for (const label_mark *mark = input->marks; mark < input->marks + input->n_marks; mark++) {
        uint32_t weight = weights ? weights[input->unit_of ? input->unit_of[mark->item] : mark->item] : 1;
        label_tally *tally = &work->tallies[mark->label];
        tally->hits[OWN] += weight * (mark->truth & mark->decided);
        tally->hits[REFERENCE] += weight * (mark->truth & mark->reference);
        tally->mentions[OWN] += weight * (uint32_t)(mark->truth + mark->decided);
        tally->mentions[REFERENCE] += weight * (uint32_t)(mark->truth + mark->reference);
    }
}

static double micro_f1(const label_tally *tallies, size_t labels, size_t side)
{
    double hits = 0, mentions = 0;
    for (size_t i = 0; i < labels; i++) {
        hits += tallies[i].hits[side];
        mentions += tallies[i].mentions[side];
    }
    return mentions > 0 ? 2 * hits / mentions : NAN;
}

static double macro_f1(const label_tally *tallies, size_t labels, size_t side)
{
    double sum = 0, present = 0;
    for (size_t i = 0; i < labels; i++) {
        if (tallies[i].mentions[side] > 0) {
            sum += micro_f1(&tallies[i], 1, side);
            present++;
        }
    }
    return present > 0 ? sum / present : NAN;
}

/* Mistakes are among the labels in the truth, since any other would join the mean with an F1 of 0; or among
 * all, if it has but one. */
static void list_labels(bootstrap *work)
{
    const f1_input *input = work->input;
    size_t present = 0;
    for (const label_mark *mark = input->marks; mark < input->marks + input->n_marks; mark++) {
        if (mark->truth) {
            work->truths[work->n_truths++] = mark->label;
            present += !work->mistakes[mark->label];
            work->mistakes[mark->label] = 1;
        }
    }
    for (uint32_t label = 0; label < input->labels; label++)
        if (work->mistakes[label] || present < 2)
            work->mistakes[work->n_mistakes++] = label;
}

static void imagine_miss(label_tally *tally, size_t right)
{
    tally->hits[right]++;
    tally->mentions[right] += 2;
    tally->mentions[!right]++;
}

static void imagine_item(bootstrap *work, size_t right)
{
    uint32_t truth = work->n_truths ? work->truths[ridge_random_below(&work->random, work->n_truths)] : 0;
    imagine_miss(&work->tallies[truth], right);
    uint32_t wrong = truth;
    while (wrong == truth && work->n_mistakes > 1)
        wrong = work->mistakes[ridge_random_below(&work->random, work->n_mistakes)];
    work->tallies[wrong].mentions[!right] += wrong != truth;
}

typedef double f1_mean(const label_tally *tallies, size_t labels, size_t side);

static void record(figure_draws *draws, size_t draw, f1_mean *mean, const label_tally *tallies, size_t labels)
{
    draws->scores[draw] = mean(tallies, labels, OWN);
    draws->deltas[draw] = draws->scores[draw] - mean(tallies, labels, REFERENCE);
}

static void resample(bootstrap *work, size_t draw, bool by_label)
{
    size_t units = work->input->units, labels = work->input->labels;
    memset(work->weights, 0, (units + IMAGINED) * sizeof *work->weights);
    for (size_t i = 0; i < units; i++)
        work->weights[ridge_random_below(&work->random, (uint32_t)units + IMAGINED)]++;
    tally_marks(work, work->weights);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): f1_measure() frees the weights. */
    const uint32_t *imagined = work->weights + units;
    /* A label by itself has all of the imagined items, or a rare one would seldom meet any. */
    for (size_t label = 0; by_label && label < labels; label++) {
        label_tally tally = work->tallies[label];
        for (size_t i = 0; i < IMAGINED; i++)
            for (size_t times = 0; times < imagined[i]; times++)
                imagine_miss(&tally, i % 2);
        record(&work->draws[2 + label], draw, micro_f1, &tally, 1);
    }
    for (size_t i = 0; i < IMAGINED; i++)
        for (size_t times = 0; times < imagined[i]; times++)
            imagine_item(work, i % 2);
    record(&work->draws[0], draw, macro_f1, work->tallies, labels);
    record(&work->draws[1], draw, micro_f1, work->tallies, labels);
}

static f1_figure conclude(figure_draws *draws, f1_mean *mean, const label_tally *tallies, size_t labels)
{
    double score = mean(tallies, labels, OWN);
    return (f1_figure){.score = interval_percentiles(score, draws->scores),
                       .delta =
                           interval_percentiles(score - mean(tallies, labels, REFERENCE), draws->deltas)};
}

ridge_status f1_measure(f1_figure *macro, f1_figure *micro, f1_figure *by_label, const f1_input *input,
                        ridge_error *err)
{
    bootstrap work = {.input = input,
                      .tallies = calloc(input->labels, sizeof *work.tallies),
                      .weights = calloc(input->units + IMAGINED, sizeof *work.weights),
                      .truths = calloc(input->n_marks + 1, sizeof *work.truths),
                      .mistakes = calloc(input->labels, sizeof *work.mistakes),
                      .draws = calloc(2 + (by_label ? input->labels : 0), sizeof *work.draws),
                      .random = {input->seed}};
    bool ready = work.tallies && work.weights && work.truths && work.mistakes && work.draws;
    if (ready) {
        list_labels(&work);
        for (size_t draw = 0; draw < BOOTSTRAP_DRAWS; draw++)
            resample(&work, draw, by_label != NULL);
        tally_marks(&work, NULL);
        *macro = conclude(&work.draws[0], macro_f1, work.tallies, input->labels);
        *micro = conclude(&work.draws[1], micro_f1, work.tallies, input->labels);
        macro->support = micro->support = work.n_truths;
        for (size_t label = 0; by_label && label < input->labels; label++)
            by_label[label] = conclude(&work.draws[2 + label], micro_f1, &work.tallies[label], 1);
        for (size_t i = 0; by_label && i < work.n_truths; i++)
            by_label[work.truths[i]].support++;
    }
    free(work.tallies);
    free(work.weights);
    free(work.truths);
    free(work.mistakes);
    free(work.draws);
    return ready ? RIDGE_OK : ridge_out_of_memory(err);
}
