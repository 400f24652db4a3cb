/* Guesses at the next tokens. They change how many tokens a step gains, and never which. */
#include "models/decode/scheduler.h"

#include "kernels/core/common.h"

/* One repeated token predicts too little to pay for checking, and past eight a longer repeat says no more. */
enum {
    SHORTEST_REPEAT = 2,
    LONGEST_REPEAT = 8
};

size_t ridge_draft_look_up(int32_t *tokens, size_t length, size_t most)
{
    size_t longest = 0, from = 0;
    for (size_t end = length - 1; end > 0 && longest < LONGEST_REPEAT; end--) {
        size_t same = 0;
        while (same < ridge_min(end, LONGEST_REPEAT) && tokens[end - 1 - same] == tokens[length - 1 - same])
            same++;
        if (same > longest) {
            longest = same;
            from = end;
        }
    }
    if (longest < SHORTEST_REPEAT)
        return 0;
    /* A short repeat earns few guesses. They may run on into themselves, as the text of a loop does. */
    size_t count = longest < LONGEST_REPEAT ? ridge_min(most, longest) : most;
    for (size_t i = 0; i < count; i++)
        tokens[length + i] = tokens[from + i];
    return count;
}

/* A step gains one token more than its right guesses. */
static size_t most_guesses(const ridge_scheduler *scheduler, const ridge_turn *turn)
{
    size_t room = turn->slot->limit - turn->slot->length - 1;
    return ridge_turn_decodes(turn) ? ridge_min(scheduler->options.draft_tokens, room) : 0;
}

/* The draft's context may be shorter than the model's, and its vocabulary padded less. */
static bool draft_can_take(const ridge_model_info *draft, const ridge_slot *slot, size_t end)
{
    if (end > draft->context)
        return false;
    for (size_t i = slot->draft_cached; i < end; i++)
        if ((size_t)slot->tokens[i] >= draft->vocab)
            return false;
    return true;
}

/* The draft draws with the noise that the model will use, so the two agree wherever their logits are close.
 */
static void draw_guess(void *arg, size_t index, size_t thread)
{
    const ridge_scheduler *scheduler = arg;
    ridge_turn *turn = &scheduler->turns[index];
    if (!turn->logits)
        return;
    size_t vocab = ridge_min(scheduler->vocab, ridge_model_get_info(scheduler->options.draft)->vocab);
    size_t position = turn->end + turn->event.n_drafted++;
    turn->slot->tokens[position] =
        ridge_sampler_draw(scheduler->samplers[thread], turn->logits, vocab, &turn->slot->sampling, position);
}

/* Lists the draft's pass for each turn's next guess. The first also follows the prompts. */
static size_t list_round(ridge_scheduler *scheduler, size_t round)
{
    const ridge_model_info *draft = ridge_model_get_info(scheduler->options.draft);
    const float *logits = scheduler->logits;
    size_t count = 0;
    for (ridge_turn *turn = scheduler->turns; turn < scheduler->turns + scheduler->n_turns; turn++) {
        const ridge_slot *slot = turn->slot;
        bool guesses = round < most_guesses(scheduler, turn);
        bool follows = round == 0 && !ridge_turn_decodes(turn);
        turn->logits = NULL;
        if (!(guesses || follows) || turn->event.n_drafted < round ||
            !draft_can_take(draft, slot, turn->end + round))
            continue;
        scheduler->sequences[count++] = (ridge_sequence){.tokens = slot->tokens + slot->draft_cached,
                                                         .n_tokens = turn->end + round - slot->draft_cached,
                                                         .slot = slot->index,
                                                         .position = slot->draft_cached,
                                                         .n_outputs = guesses};
        turn->logits = guesses ? logits : NULL;
        logits += guesses ? draft->vocab : 0;
    }
    return count;
}

static ridge_status guess_by_model(ridge_scheduler *scheduler, ridge_error *err)
{
    for (size_t round = 0;; round++) {
        ridge_batch batch = {.sequences = scheduler->sequences, .n_sequences = list_round(scheduler, round)};
        if (!batch.n_sequences)
            return RIDGE_OK;
        RIDGE_TRY(ridge_forward(scheduler->draft_session, scheduler->logits, &batch, err));
        for (size_t i = 0; i < batch.n_sequences; i++)
            scheduler->slots[batch.sequences[i].slot].draft_cached += batch.sequences[i].n_tokens;
        ridge_parallel_for(scheduler->ctx, scheduler->n_turns, draw_guess, scheduler);
    }
}

ridge_status ridge_draft_guess(ridge_scheduler *scheduler, ridge_error *err)
{
    if (scheduler->options.draft)
        return guess_by_model(scheduler, err);
    for (ridge_turn *turn = scheduler->turns; turn < scheduler->turns + scheduler->n_turns; turn++) {
        size_t most = most_guesses(scheduler, turn);
        turn->event.n_drafted = most ? ridge_draft_look_up(turn->slot->tokens, turn->slot->length, most) : 0;
    }
    return RIDGE_OK;
}
