/* The inside of a task. A new one is a file that defines a task_kind, and a line in tasks.def. */
#ifndef RIDGE_TASKS_KIND_H
#define RIDGE_TASKS_KIND_H

#include "harness/tasks/dataset.h"
#include "harness/tasks/notes.h"
#include "harness/tasks/text.h"

/* How data is prepared and scored. Tasks that differ only in their data share one. */
typedef struct {
    ridge_model_kind model_kind;
    bool reads_table; /* so the column options apply */
    size_t state_bytes;
    /* Fills task->state, which starts zeroed, and calls task_take(). */
    ridge_status (*prepare)(quality_task *task, const data_text *text, ridge_error *err);
    /* Fills the zeroed scores[i] for runners[i]. If has_reference, the first runner is the reference. */
    ridge_status (*score)(task_scores *scores, const quality_task *task, const task_runner *runners,
                          size_t count, bool has_reference, ridge_error *err);
    /* Frees what the state points to, however far prepare got. */
    void (*release)(void *state);
} task_protocol;

typedef struct {
    const char *name, *summary;
    const task_protocol *protocol;
    const dataset *data; /* NULL for a task that takes --data */
} task_kind;

#define TASK(name) extern const task_kind task_##name;
#include "harness/tasks/tasks.def"
#undef TASK

extern const task_protocol perplexity_protocol, classify_protocol;

struct quality_task {
    const task_kind *kind;
    task_options options;
    ridge_tokenizer *tokenizer;
    ridge_tokenizer *reference_tokenizer; /* NULL unless the reference is another model */
    char path[PATH_MAX];
    task_info info;
    task_notes notes;
    void *state;
};

/* Records how many units the data has, and returns how many of them --limit leaves. */
size_t task_take(quality_task *task, const char *unit, size_t available);

/* Refuses tokens for which the subject has no embedding. */
ridge_status task_check_tokens(const ridge_tokens *tokens, const task_subject *subject, ridge_error *err);

/* Reports that done of total units are scored. */
void task_progress(const quality_task *task, size_t done, size_t total);

/* Appends a metric with no delta. */
task_metric *task_add_metric(task_scores *scores, const char *name, const char *unit, size_t n,
                             estimate score);

#endif
