#include "harness/tasks/decisions.h"

#include "harness/tasks/intervals.h"
#include "harness/tasks/kind.h"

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
    decisions_add_agreement(scores, flipped, n, interval_share(flipped, n));
}

void decisions_add_agreement(task_scores *scores, size_t flipped, size_t n, estimate share)
{
    double total = (double)n;
    task_add_metric(scores, "agreement", "", n,
                    (estimate){(double)(n - flipped) / total, 1 - share.high, 1 - share.low});
    task_add_metric(scores, "flipped", "items", n,
                    (estimate){(double)flipped, share.low * total, share.high * total});
}

void decisions_mark(mark_set *marks, const decision_set *set)
{
    const uint32_t *reference = set->reference ? set->reference : set->decided;
    for (uint32_t i = 0; i < set->count; i++) {
        const uint32_t labels[] = {set->truth[i], set->decided[i], reference[i]};
        for (size_t side = 0; side < 3; side++) {
            uint32_t label = labels[side];
            if ((side < 1 || label != labels[0]) && (side < 2 || label != labels[1]))
                marks_add(marks, (label_mark){.item = i,
                                              .label = label,
                                              .truth = label == labels[0],
                                              .decided = label == labels[1],
                                              .reference = label == labels[2]});
        }
    }
}

ridge_status decisions_score(task_scores *scores, const decision_set *set, uint64_t seed, ridge_error *err)
{
    mark_set marks = {
        .items = set->count, .labels = set->labels, .compared = set->reference != NULL, .seed = seed};
    decisions_mark(&marks, set);
    return marks_score(scores, &marks, err);
}
