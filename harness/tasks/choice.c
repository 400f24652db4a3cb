/* Multiple choice: a decoder picks the choice that it finds likeliest after the context. */
#include "harness/tasks/choice_table.h"
#include "harness/tasks/decisions.h"
#include "harness/tasks/likelihood.h"
#include "harness/tasks/prompt.h"
#include "kernels/core/common.h"

#include <stdlib.h>

typedef struct {
    question_set sets[TASK_MAX_SIDES];
    uint32_t *truth;
    size_t *characters; /* of each choice, in the order of the continuations */
} choice_state;

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += ((unsigned char)*text & 0xc0) != 0x80;
    return count;
}

static ridge_status add_questions(quality_task *task, const choice_table *table, ridge_error *err)
{
    choice_state *state = task->state;
    size_t count;
    RIDGE_TRY(task_take(&count, task, "items", table->count, err));
    state->truth = calloc(count, sizeof *state->truth);
    state->characters = calloc(count * table->n_choices, sizeof *state->characters);
    if (!state->truth || !state->characters)
        return ridge_out_of_memory(err);
    for (size_t at = 0, next = 0; at < count; at++) {
        size_t item = task->chosen[at];
        const char *choices[MAX_CHOICES];
        question_text text = {.context = data_table_cell(&table->table, table->first + item, table->context),
                              .continuations = choices,
                              .count = choice_table_row(choices, table, item),
                              .line = table->table.rows[table->first + item].line};
        RIDGE_TRY(prompt_add(state->sets, task, text, err));
        state->truth[at] = table->truth[item];
        for (size_t i = 0; i < text.count; i++)
            state->characters[next++] = count_characters(choices[i]);
    }
    task->outcome_bytes = 2 * count * sizeof(uint32_t);
    return RIDGE_OK;
}

static ridge_status prepare(quality_task *task, const data_text *text, ridge_error *err)
{
    RIDGE_TRY(prompt_choose(task, err));
    choice_table table;
    ridge_status status = choice_table_read(&table, task, text, err);
    if (status == RIDGE_OK)
        status = add_questions(task, &table, err);
    choice_table_release(&table);
    return status;
}

/* The outcomes are every item's decision by the plain sums, and then by the sums over the characters. */
static ridge_status decide(task_run *run, size_t step, ridge_error *err)
{
    (void)step;
    const choice_state *state = run->task->state;
    const question_set *set = &state->sets[run->side];
    uint32_t *plain = run->outcomes, *normalized = plain + set->n_questions;
    likelihood *choices;
    ridge_status status = likelihoods_measure(&choices, run, set, err);
    for (size_t i = 0; i < set->n_questions && status == RIDGE_OK; i++) {
        size_t first = set->questions[i].first, count = set->questions[i].count;
        plain[i] = likelihoods_best(choices + first, NULL, count);
        normalized[i] = likelihoods_best(choices + first, state->characters + first, count);
    }
    free(choices);
    return status;
}

static ridge_status summarize(task_scores *scores, const quality_task *task, const void *outcomes,
                              const void *reference, ridge_error *err)
{
    (void)err;
    const choice_state *state = task->state;
    size_t n = task->info.used;
    decision_set plain = {.truth = state->truth, .decided = outcomes, .reference = reference, .count = n};
    decision_set normalized = plain;
    normalized.decided += n;
    if (reference)
        normalized.reference += n;
    decisions_add_accuracy(scores, "accuracy", &plain);
    decisions_add_accuracy(scores, "accuracy_norm", &normalized);
    decisions_add_flips(scores, &plain);
    return RIDGE_OK;
}

static void release(void *memory)
{
    choice_state *state = memory;
    questions_release(state->sets);
    free(state->truth);
    free(state->characters);
}

const task_protocol choice_protocol = {
    .model_kinds = 1U << RIDGE_MODEL_DECODER,
    .takes = TAKES_COLUMNS | TAKES_CHOICE_COLUMNS | TAKES_TEMPLATE,
    .state_bytes = sizeof(choice_state),
    .prepare = prepare,
    .run = decide,
    .summarize = summarize,
    .release = release,
};

const task_kind task_choice = {
    .name = "choice",
    .summary = "a decoder's accuracy on the multiple-choice questions in --data",
    .protocol = &choice_protocol,
    .template = "{text}",
};
