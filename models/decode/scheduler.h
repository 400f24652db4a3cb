/* The inside of a scheduler. scheduler.c keeps the requests, step.c runs them, and draft.c guesses. */
#ifndef RIDGE_DECODE_SCHEDULER_H
#define RIDGE_DECODE_SCHEDULER_H

#include <ridge/scheduler.h>
#include <ridge/session.h>

#include "kernels/core/memory.h"

#define RIDGE_DRAFT_TOKENS 3 /* by default */

/* A request, and after it ends what it leaves in the caches. It has the same index in both sessions. */
typedef struct {
    size_t index;
    ridge_request request;   /* without its prompt and sampling */
    ridge_sampling sampling; /* with the prompt mixed into its seed */
    /* [context + 1]: the prompt and what has been generated, then during a step the guesses. The last token
     * is never fed back, so it needs no room in the cache. */
    int32_t *tokens;
    size_t length, limit;        /* limit: the length at which it ends */
    size_t cached, draft_cached; /* the first tokens, whose keys and values each session holds */
    size_t reused;               /* the prompt's tokens that were not computed, and are in no event yet */
} ridge_slot;

/* A slot's part in one step. The model is fed tokens [cached, end + event.n_drafted). */
typedef struct {
    ridge_slot *slot;
    size_t end;
    const float *logits; /* 1 + event.n_drafted rows; NULL before the end of the prompt */
    ridge_event event;
    int32_t gained[RIDGE_MAX_DRAFT_TOKENS + 1];
} ridge_turn;

struct ridge_scheduler {
    ridge_ctx *ctx;
    ridge_scheduler_options options; /* with the defaults filled in; draft_tokens is 0 without a draft */
    size_t vocab;
    ridge_session *session, *draft_session;
    ridge_sampler **samplers; /* one for each thread */
    ridge_slot *slots;
    ridge_slot **order; /* the active slots, the oldest first; then the others, the longest idle first */
    size_t n_active;
    ridge_turn *turns;
    size_t n_turns;
    ridge_sequence *sequences;
    float *logits;
    ridge_arena memory;
};

static inline size_t ridge_common_prefix(const int32_t *a, const int32_t *b, size_t most)
{
    size_t count = 0;
    while (count < most && a[count] == b[count])
        count++;
    return count;
}

/* Whether the turn follows a generated token. Only such a turn has guesses. */
static inline bool ridge_turn_decodes(const ridge_turn *turn)
{
    return turn->slot->length > turn->slot->request.n_prompt;
}

/* Appends guesses to the tokens of the turns' slots, and sets each n_drafted. */
ridge_status ridge_draft_guess(ridge_scheduler *scheduler, ridge_error *err);

/* Writes up to most guesses after the length tokens, and returns how many. They are what followed when the
 * last tokens came before: the longest such repeat, and of those the latest. */
size_t ridge_draft_look_up(int32_t *tokens, size_t length, size_t most);

#endif
