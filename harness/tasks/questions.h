/* Contexts, each with continuations to be scored after it, tokenized as lm-evaluation-harness does. */
#ifndef RIDGE_TASKS_QUESTIONS_H
#define RIDGE_TASKS_QUESTIONS_H

#include "harness/tasks/kind.h"

typedef struct {
    size_t start, length; /* in ids; never empty */
} token_run;

typedef struct {
    token_run context;
    size_t first, count; /* its continuations */
    size_t line;
} question;

/* Start from a zeroed struct. */
typedef struct question_set {
    question *questions;
    token_run *continuations;
    int32_t *ids;
    size_t n_questions, n_continuations, n_ids;
    size_t questions_room, continuations_room, ids_room;
    size_t longest; /* the most tokens that a model must read at once */
} question_set;

typedef struct {
    const char *context, *separator;
    const char *const *continuations; /* each follows the context and the separator */
    size_t count;
    size_t line; /* of the task's file, for messages */
} question_text;

/* Adds a question to sets[side] for each of the task's sides that is a decoder, and keeps
 * task->info.cached_tokens up to date. Nothing is truncated: what does not fit a model's context is refused.
 *
 * A continuation's tokens are those of the whole text, less as many as the context has alone. Space at the
 * end of the context counts as the continuation's. */
ridge_status questions_add(question_set sets[TASK_MAX_SIDES], quality_task *task, const question_text *text,
                           ridge_error *err);
void questions_release(question_set sets[TASK_MAX_SIDES]);

/* How many of the questions are in the KV cache at once. */
size_t questions_at_once(const question_set *set);

#endif
