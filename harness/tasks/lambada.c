/* LAMBADA: the last word of a passage, which is right if each of its tokens is the likeliest. */
#include "harness/tasks/columns.h"
#include "harness/tasks/decisions.h"
#include "harness/tasks/intervals.h"
#include "harness/tasks/likelihood.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

static const dataset test_split = {
    .file = "lambada/lambada_test.jsonl",
    .source = "cybertronai/bflm/620fff70127e0a7c741ee229ed2e33e25dd5185a/lambada_test.jsonl",
    .sha256 = "4aa8d02cd17c719165fc8a7887fddd641f43fcafa4b1c806ca8abc31fabdb226",
    .credit =
        "LAMBADA: Paperno, Kruszewski, Lazaridou, Pham, Bernardi, Pezzelle, Baroni, Boleda, Fernández "
        "(2016); variant by Radford et al. (2019); passages from BookCorpus; no licence stated at the source",
};

static ridge_status add_passage(quality_task *task, const char *passage, size_t line, ridge_error *err)
{
    const char *word = strrchr(passage, ' ');
    if (!word)
        return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: the passage is one word", task->path, line);
    char *context = strndup(passage, (size_t)(word - passage));
    if (!context)
        return ridge_out_of_memory(err);
    ridge_status status =
        questions_add(task->state, task, &(question_text){context, "", &word, 1, line}, err);
    free(context);
    return status;
}

static ridge_status read_passages(quality_task *task, data_table *table, const data_text *text,
                                  ridge_error *err)
{
    data_column column = {.role = "text", .choice = "text"};
    size_t first;
    RIDGE_TRY(data_table_read(table, &task->notes, text, err));
    RIDGE_TRY(columns_find(&column, 1, &first, &task->notes, table, false, err));
    size_t count;
    RIDGE_TRY(task_take(&count, task, "items", table->n_rows - first, err));
    for (size_t i = 0; i < count; i++) {
        size_t row = first + task->chosen[i];
        RIDGE_TRY(add_passage(task, data_table_cell(table, row, column.index), table->rows[row].line, err));
    }
    task->outcome_bytes = count * sizeof(likelihood);
    return RIDGE_OK;
}

static ridge_status prepare(quality_task *task, const data_text *text, ridge_error *err)
{
    data_table table = {.verbatim = true};
    ridge_status status = read_passages(task, &table, text, err);
    data_table_release(&table);
    return status;
}

static ridge_status run_passages(task_run *run, size_t step, ridge_error *err)
{
    (void)step;
    const question_set *sets = run->task->state;
    likelihood *words;
    ridge_status status = likelihoods_measure(&words, run, &sets[run->side], err);
    if (status == RIDGE_OK)
        memcpy(run->outcomes, words, run->task->outcome_bytes);
    free(words);
    return status;
}

static ridge_status summarize(task_scores *scores, const quality_task *task, const void *outcomes,
                              const void *reference, ridge_error *err)
{
    const likelihood *own = outcomes, *theirs = reference ? reference : outcomes;
    size_t n = task->info.used;
    uint32_t *missed = calloc(3 * n, sizeof *missed); /* by nobody, by the model, and by the reference */
    double *losses = calloc(2 * n, sizeof *losses);   /* the model's, and those less the reference's */
    ridge_status status = missed && losses ? RIDGE_OK : ridge_out_of_memory(err);
    if (status == RIDGE_OK) {
        for (size_t i = 0; i < n; i++) {
            missed[n + i] = !own[i].greedy;
            missed[2 * n + i] = !theirs[i].greedy;
            losses[i] = own[i].loss;
            losses[n + i] = own[i].loss - theirs[i].loss;
        }
        decision_set set = {.truth = missed,
                            .decided = missed + n,
                            .reference = reference ? missed + 2 * n : NULL,
                            .count = n};
        estimate excess = interval_series(losses + n, n);
        decisions_add_accuracy(scores, "accuracy", &set);
        task_add_perplexity(scores, n, interval_series(losses, n), reference ? &excess : NULL);
        decisions_add_flips(scores, &set);
    }
    free(missed);
    free(losses);
    return status;
}

static void release(void *state)
{
    questions_release(state);
}

static const task_protocol last_word_protocol = {
    .model_kinds = 1U << RIDGE_MODEL_DECODER,
    .state_bytes = TASK_MAX_SIDES * sizeof(question_set),
    .prepare = prepare,
    .run = run_passages,
    .summarize = summarize,
    .release = release,
};

const task_kind task_lambada = {
    .name = "lambada",
    .summary = "a decoder's accuracy and perplexity on the last words of LAMBADA's 5,153 passages",
    .protocol = &last_word_protocol,
    .data = &test_split,
};
