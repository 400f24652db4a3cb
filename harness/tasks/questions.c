#include "harness/tasks/questions.h"

#include "harness/tasks/data_table.h"
#include "kernels/core/common.h"

#include <ridge/attention.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHED_TOKENS = 4096
};

/* The most tokens that questions may take together in the cache, whose pages they do not share. */
static size_t cache_room(const question_set *set)
{
    return ridge_max(CACHED_TOKENS, ridge_round_up(set->longest, RIDGE_PAGE));
}

size_t questions_at_once(const question_set *set)
{
    return ridge_min(set->n_questions, cache_room(set) / ridge_round_up(set->longest, RIDGE_PAGE));
}

static ridge_status append_ids(question_set *set, const int32_t *ids, size_t count, ridge_error *err)
{
    int32_t *grown = data_make_room(set->ids, &set->ids_room, set->n_ids + count, sizeof *grown);
    if (!grown)
        return ridge_out_of_memory(err);
    set->ids = grown;
    if (count > 0)
        memcpy(grown + set->n_ids, ids, count * sizeof *ids);
    set->n_ids += count;
    return RIDGE_OK;
}

/* Leaves the context's own tokens in `tokens`. A BOS goes before them; with neither, an EOS stands in. */
static ridge_status add_context(question_set *set, ridge_tokens *tokens, const task_side *side,
                                const char *text, ridge_error *err)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\n\v\f\r", text[length - 1]))
        length--;
    RIDGE_TRY(ridge_tokenize(tokens, side->tokenizer, text, length, false, err));
    RIDGE_TRY(task_check_tokens(tokens, &side->subject, err));

    int32_t first = ridge_tokenizer_first_special(side->tokenizer);
    if (first < 0 && tokens->count == 0) {
        if (side->subject.info->n_eos == 0)
            return ridge_fail(err, RIDGE_INVALID, "the context is empty, and %s has no token to start from",
                              side->subject.name);
        first = side->subject.info->eos[0];
    }
    if (first >= 0 && (tokens->count == 0 || tokens->ids[0] != first))
        RIDGE_TRY(append_ids(set, &first, 1, err));
    return append_ids(set, tokens->ids, tokens->count, err);
}

static ridge_status tokenize_whole(ridge_tokens *tokens, const task_side *side, const question_text *text,
                                   size_t index, ridge_error *err)
{
    char *whole;
    int length = asprintf(&whole, "%s%s%s", text->context, text->separator, text->continuations[index]);
    if (length < 0)
        return ridge_out_of_memory(err);
    ridge_status status = ridge_tokenize(tokens, side->tokenizer, whole, (size_t)length, false, err);
    free(whole);
    return status == RIDGE_OK ? task_check_tokens(tokens, &side->subject, err) : status;
}

static ridge_status add_question(question_set *set, ridge_tokens *tokens, const task_side *side,
                                 const question_text *text, ridge_error *err)
{
    question *questions =
        data_make_room(set->questions, &set->questions_room, set->n_questions + 1, sizeof *questions);
    set->questions = questions ? questions : set->questions;
    token_run *runs = data_make_room(set->continuations, &set->continuations_room,
                                     set->n_continuations + text->count, sizeof *runs);
    set->continuations = runs ? runs : set->continuations;
    if (!questions || !runs)
        return ridge_out_of_memory(err);

    question added = {{set->n_ids, 0}, set->n_continuations, text->count, text->line};
    RIDGE_TRY(add_context(set, tokens, side, text->context, err));
    added.context.length = set->n_ids - added.context.start;
    size_t skipped = tokens->count;
    for (size_t i = 0; i < text->count; i++) {
        RIDGE_TRY(tokenize_whole(tokens, side, text, i, err));
        if (tokens->count <= skipped)
            return ridge_fail(err, RIDGE_INVALID, "'%.*s' adds no token to its context",
                              text_excerpt(text->continuations[i]), text->continuations[i]);
        token_run run = {set->n_ids, tokens->count - skipped};
        size_t read = added.context.length + run.length - 1; /* the last token is only predicted */
        if (read > side->subject.info->context)
            return ridge_fail(err, RIDGE_INVALID, "the text has %zu tokens, and %s takes at most %zu", read,
                              side->subject.name, side->subject.info->context);
        RIDGE_TRY(append_ids(set, tokens->ids + skipped, run.length, err));
        runs[set->n_continuations++] = run;
        set->longest = ridge_max(set->longest, read);
    }
    questions[set->n_questions++] = added;
    return RIDGE_OK;
}

ridge_status questions_add(question_set sets[TASK_MAX_SIDES], quality_task *task, const question_text *text,
                           ridge_error *err)
{
    for (size_t side = 0; side < task->n_sides; side++) {
        if (task->sides[side].subject.info->kind != RIDGE_MODEL_DECODER)
            continue;
        if (side == 0)
            task->questions = sets;
        ridge_tokens tokens = {0};
        ridge_error cause;
        ridge_status status = add_question(&sets[side], &tokens, &task->sides[side], text, &cause);
        ridge_tokens_release(&tokens);
        if (status != RIDGE_OK)
            return ridge_fail(err, status, "%s, line %zu: %s", task->path, text->line, cause.message);
        task->info.cached_tokens = ridge_max(task->info.cached_tokens, cache_room(&sets[side]));
    }
    return RIDGE_OK;
}

void questions_release(question_set sets[TASK_MAX_SIDES])
{
    for (question_set *set = sets; set < sets + TASK_MAX_SIDES; set++) {
        free(set->questions);
        free(set->continuations);
        free(set->ids);
    }
}

ridge_sequence task_prompt(const quality_task *task, size_t index)
{
    if (!task->questions)
        return task_sequence(task, index);
    token_run context = task->questions->questions[index].context;
    return (ridge_sequence){.tokens = task->questions->ids + context.start, .n_tokens = context.length};
}
