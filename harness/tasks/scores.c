#include "harness/tasks/kind.h"

#include <assert.h>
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
