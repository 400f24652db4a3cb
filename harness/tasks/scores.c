#include "harness/tasks/intervals.h"
#include "harness/tasks/kind.h"

#include <assert.h>
#include <math.h>
#include <string.h>

const task_metric *task_find_metric(const task_scores *scores, const char *name)
{
    for (size_t i = 0; i < scores->n_metrics; i++)
        if (strcmp(scores->metrics[i].name, name) == 0)
            return &scores->metrics[i];
    return NULL;
}

task_metric *task_add_metric(task_scores *scores, const char *name, const char *unit, size_t n,
                             estimate score)
{
    assert(scores->n_metrics < TASK_MAX_METRICS);
    task_metric *metric = &scores->metrics[scores->n_metrics++];
    *metric = (task_metric){.name = name, .unit = unit, .n = n, .score = score};
    return metric;
}

void task_add_perplexity(task_scores *scores, size_t n, estimate loss, const estimate *excess)
{
    loss = interval_positive(loss); /* no perplexity is under 1 */
    task_metric *metric = task_add_metric(scores, "perplexity", "", n,
                                          (estimate){exp(loss.value), exp(loss.low), exp(loss.high)});
    if (!excess)
        return;
    /* The excess loss is the log of the ratio of the perplexities. */
    double base = exp(loss.value - excess->value);
    metric->has_delta = true;
    metric->delta =
        (estimate){base * expm1(excess->value), base * expm1(excess->low), base * expm1(excess->high)};
}
