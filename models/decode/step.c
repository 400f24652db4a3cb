/* One step: choose who takes part, guess, run the model once, and draw the tokens. */
#include "models/decode/scheduler.h"

#include "kernels/core/common.h"

/* A prompt waits a step for an older one to compute their shared start, if that saves this many tokens. */
#define WORTH_WAITING 16

static size_t shared_start(const ridge_slot *slot, const ridge_slot *other, size_t others_tokens)
{
    return ridge_common_prefix(slot->tokens, other->tokens, ridge_min(slot->length - 1, others_tokens));
}

/* Forks from the slot that has the most of this one's prompt. */
static ridge_status reuse_prefix(ridge_scheduler *scheduler, ridge_slot *slot, ridge_error *err)
{
    const ridge_slot *best = slot;
    size_t most = slot->cached;
    for (const ridge_slot *other = scheduler->slots; other < scheduler->slots + scheduler->options.slots;
         other++) {
        size_t shared = other->cached > most ? shared_start(slot, other, other->cached) : 0;
        if (shared > most) {
            most = shared;
            best = other;
        }
    }
    if (best == slot)
        return RIDGE_OK;
    RIDGE_TRY(ridge_session_fork(scheduler->session, slot->index, best->index, most, err));
    slot->reused += most - slot->cached;
    slot->cached = most;

    size_t drafted = ridge_min(most, best->draft_cached);
    if (drafted <= slot->draft_cached)
        return RIDGE_OK;
    slot->draft_cached = drafted;
    return ridge_session_fork(scheduler->draft_session, slot->index, best->index, drafted, err);
}

static bool should_wait(const ridge_scheduler *scheduler, const ridge_slot *slot)
{
    for (const ridge_turn *turn = scheduler->turns; turn < scheduler->turns + scheduler->n_turns; turn++)
        if (!ridge_turn_decodes(turn) &&
            shared_start(slot, turn->slot, turn->end) >= slot->cached + WORTH_WAITING)
            return true;
    return false;
}

/* Every request that is decoding gets a turn, and prompts get one while the chunk lasts. */
static ridge_status deal_turns(ridge_scheduler *scheduler, ridge_error *err)
{
    size_t chunk = scheduler->options.chunk;
    for (size_t i = 0; i < scheduler->n_active; i++) {
        ridge_slot *slot = scheduler->order[i];
        ridge_turn turn = {.slot = slot, .end = slot->length, .event = {.id = slot->request.id}};
        if (!ridge_turn_decodes(&turn)) {
            if (!chunk)
                continue;
            if (scheduler->options.reuse_prefix) {
                RIDGE_TRY(reuse_prefix(scheduler, slot, err));
                if (should_wait(scheduler, slot))
                    continue;
            }
            turn.event.n_reused = slot->reused;
            turn.event.n_prefilled = ridge_min(chunk, slot->length - slot->cached);
            turn.end = slot->cached + turn.event.n_prefilled;
            chunk -= turn.event.n_prefilled;
        }
        scheduler->turns[scheduler->n_turns++] = turn;
    }
    return RIDGE_OK;
}

static ridge_status run_model(ridge_scheduler *scheduler, ridge_error *err)
{
    const float *logits = scheduler->logits;
    for (size_t i = 0; i < scheduler->n_turns; i++) {
        ridge_turn *turn = &scheduler->turns[i];
        const ridge_slot *slot = turn->slot;
        size_t rows = turn->end == slot->length ? 1 + turn->event.n_drafted : 0;
        scheduler->sequences[i] =
            (ridge_sequence){.tokens = slot->tokens + slot->cached,
                             .n_tokens = turn->end + turn->event.n_drafted - slot->cached,
                             .slot = slot->index,
                             .position = slot->cached,
                             .n_outputs = rows};
        turn->logits = rows ? logits : NULL;
        logits += rows * scheduler->vocab;
    }
    ridge_batch batch = {.sequences = scheduler->sequences, .n_sequences = scheduler->n_turns};
    return ridge_forward(scheduler->session, scheduler->logits, &batch, err);
}

static bool is_stop(const ridge_request *request, int32_t token)
{
    for (size_t i = 0; i < request->n_stops; i++)
        if (request->stops[i] == token)
            return true;
    return false;
}

/* Every token is drawn from the model's own logits, just as without a draft. A guess is accepted if it is
 * that token, which makes the next row of logits one of this sequence. */
static void draw_tokens(void *arg, size_t index, size_t thread)
{
    const ridge_scheduler *scheduler = arg;
    ridge_turn *turn = &scheduler->turns[index];
    ridge_slot *slot = turn->slot;
    ridge_event *event = &turn->event;
    event->tokens = turn->gained;
    for (size_t row = 0; turn->logits && row == event->n_accepted; row++) {
        int32_t token = ridge_sampler_draw(scheduler->samplers[thread], turn->logits + row * scheduler->vocab,
                                           scheduler->vocab, &slot->sampling, slot->length);
        event->n_accepted += row < event->n_drafted && slot->tokens[slot->length] == token;
        if (is_stop(&slot->request, token)) {
            event->finish = RIDGE_FINISH_STOP;
            break;
        }
        slot->tokens[slot->length++] = turn->gained[event->n_tokens++] = token;
    }
    if (slot->length == slot->limit)
        event->finish = slot->length - slot->request.n_prompt == slot->request.max_tokens
                            ? RIDGE_FINISH_LENGTH
                            : RIDGE_FINISH_CONTEXT;
    /* What the caches hold of wrong guesses is cut off by the next write. */
    slot->cached = turn->end + event->n_accepted;
    slot->draft_cached = ridge_min(slot->draft_cached, slot->cached);
    slot->reused = 0;
}

static ridge_status compute(ridge_scheduler *scheduler, ridge_error *err)
{
    RIDGE_TRY(deal_turns(scheduler, err));
    RIDGE_TRY(ridge_draft_guess(scheduler, err));
    return run_model(scheduler, err);
}

ridge_status ridge_scheduler_step(ridge_scheduler *scheduler, ridge_error *err)
{
    scheduler->n_turns = 0;
    if (!scheduler->n_active)
        return RIDGE_OK;
    ridge_status status = compute(scheduler, err);
    if (status != RIDGE_OK) {
        for (; scheduler->n_turns; scheduler->n_turns--) {
            ridge_slot *slot = scheduler->turns[scheduler->n_turns - 1].slot;
            slot->draft_cached = ridge_min(slot->draft_cached, slot->cached);
        }
        return status;
    }
    ridge_parallel_for(scheduler->ctx, scheduler->n_turns, draw_tokens, scheduler);
    for (size_t i = 0; i < scheduler->n_turns; i++)
        if (scheduler->turns[i].event.finish != RIDGE_FINISH_NONE)
            ridge_scheduler_cancel(scheduler, scheduler->turns[i].event.id);
    return RIDGE_OK;
}
