/* A scheduler's memory, and the coming and going of requests. */
#include "models/decode/scheduler.h"

#include "kernels/core/common.h"
#include "kernels/core/ctx.h"
#include "kernels/core/random.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_CHUNK = 256,
    PASS_TOKENS = 512,
};

static ridge_status check_options(const ridge_scheduler_options *options, const ridge_ctx *ctx,
                                  const ridge_model *model, ridge_error *err)
{
    RIDGE_TRY(ridge_check_version(options->version, "ridge_scheduler_options", err));
    if (ridge_model_get_info(model)->kind != RIDGE_MODEL_DECODER ||
        (options->draft && ridge_model_get_info(options->draft)->kind != RIDGE_MODEL_DECODER))
        return ridge_fail(err, RIDGE_INVALID, "only a decoder can generate or draft");
    if (ctx->dry_run)
        return ridge_fail(err, RIDGE_INVALID, "a dry run has no logits to generate from");
    if (options->draft && options->draft_ngram)
        return ridge_fail(err, RIDGE_INVALID, "a draft is a model or n-grams, not both");
    if (options->draft_tokens > RIDGE_MAX_DRAFT_TOKENS)
        return ridge_fail(err, RIDGE_INVALID, "a draft is at most %d tokens long", RIDGE_MAX_DRAFT_TOKENS);
    return RIDGE_OK;
}

static ridge_scheduler_options with_defaults(ridge_scheduler_options options)
{
    options.slots = ridge_max(options.slots, 1);
    options.chunk = options.chunk ? options.chunk : DEFAULT_CHUNK;
    if (!options.draft && !options.draft_ngram)
        options.draft_tokens = 0;
    else if (!options.draft_tokens)
        options.draft_tokens = RIDGE_DRAFT_TOKENS;
    return options;
}

static ridge_status open_session(ridge_session **out, const ridge_scheduler *scheduler,
                                 const ridge_model *model, size_t context, ridge_error *err)
{
    ridge_session_options options = {.version = RIDGE_API_VERSION,
                                     .context = context,
                                     .slots = scheduler->options.slots,
                                     .pass_tokens = PASS_TOKENS};
    RIDGE_TRY(ridge_session_create(out, scheduler->ctx, model, &options, err));

    /* Scratch memory would grow with the passes. This is room for the widest activations in f32 and for a
     * block of weights on each thread; what is never touched costs nothing. */
    const ridge_model_info *info = ridge_model_get_info(model);
    size_t widest = ridge_max(ridge_max(info->width, info->ffn_width), info->heads * info->head_dim);
    ridge_scratch scratch;
    ridge_ctx_scratch(scheduler->ctx, &scratch, PASS_TOKENS * widest * sizeof(float), (size_t)4 << 20);
    return ridge_ctx_check(scheduler->ctx, err);
}

static void lay_out(ridge_scheduler *scheduler)
{
    const ridge_scheduler_options *options = &scheduler->options;
    ridge_arena *arena = &scheduler->memory;
    size_t slots = options->slots;
    size_t row = ridge_max((options->draft_tokens + 1) * scheduler->vocab,
                           options->draft ? ridge_model_get_info(options->draft)->vocab : 0);
    scheduler->samplers = ridge_arena_take(arena, scheduler->ctx->threads * sizeof *scheduler->samplers);
    scheduler->slots = ridge_arena_take(arena, slots * sizeof *scheduler->slots);
    scheduler->order = ridge_arena_take(arena, slots * sizeof *scheduler->order);
    scheduler->turns = ridge_arena_take(arena, slots * sizeof *scheduler->turns);
    scheduler->sequences = ridge_arena_take(arena, slots * sizeof *scheduler->sequences);
    scheduler->logits = ridge_arena_take(arena, slots * row * sizeof *scheduler->logits);
    for (size_t i = 0; i < slots; i++) {
        int32_t *tokens = ridge_arena_take(arena, (options->context + 1) * sizeof *tokens);
        if (!tokens)
            continue;
        scheduler->slots[i] = (ridge_slot){.index = i, .tokens = tokens};
        scheduler->order[i] = &scheduler->slots[i];
    }
}

static ridge_status allocate(ridge_scheduler *scheduler, const ridge_model *model, ridge_error *err)
{
    const ridge_scheduler_options *options = &scheduler->options;
    RIDGE_TRY(open_session(&scheduler->session, scheduler, model, options->context, err));
    if (options->draft) {
        size_t context = ridge_min(options->context, ridge_model_get_info(options->draft)->context);
        RIDGE_TRY(open_session(&scheduler->draft_session, scheduler, options->draft, context, err));
    }
    lay_out(scheduler);
    RIDGE_TRY(ridge_arena_commit(&scheduler->memory, &scheduler->ctx->allocator, "the scheduler", err));
    lay_out(scheduler);
    for (size_t i = 0; i < scheduler->ctx->threads; i++)
        RIDGE_TRY(ridge_sampler_create(&scheduler->samplers[i], scheduler->vocab, err));
    return RIDGE_OK;
}

ridge_status ridge_scheduler_create(ridge_scheduler **out, ridge_ctx *ctx, const ridge_model *model,
                                    const ridge_scheduler_options *options, ridge_error *err)
{
    RIDGE_TRY(check_options(options, ctx, model, err));
    ridge_scheduler *scheduler = malloc(sizeof *scheduler);
    if (!scheduler)
        return ridge_out_of_memory(err);
    *scheduler = (ridge_scheduler){
        .ctx = ctx, .options = with_defaults(*options), .vocab = ridge_model_get_info(model)->vocab};
    ridge_status status = allocate(scheduler, model, err);
    if (status == RIDGE_OK)
        *out = scheduler;
    else
        ridge_scheduler_free(scheduler);
    return status;
}

void ridge_scheduler_free(ridge_scheduler *scheduler)
{
    if (!scheduler)
        return;
    for (size_t i = 0; scheduler->samplers && i < scheduler->ctx->threads; i++)
        ridge_sampler_free(scheduler->samplers[i]);
    ridge_arena_release(&scheduler->memory);
    ridge_session_free(scheduler->draft_session);
    ridge_session_free(scheduler->session);
    free(scheduler);
}

size_t ridge_scheduler_active(const ridge_scheduler *scheduler)
{
    return scheduler->n_active;
}

/* A request's place in the order, or n_active. */
static size_t find_active(const ridge_scheduler *scheduler, uint64_t id)
{
    size_t at = 0;
    while (at < scheduler->n_active && scheduler->order[at]->request.id != id)
        at++;
    return at;
}

static ridge_status check_request(const ridge_scheduler *scheduler, const ridge_request *request,
                                  ridge_error *err)
{
    RIDGE_TRY(ridge_check_version(request->version, "ridge_request", err));
    if (request->sampling)
        RIDGE_TRY(ridge_sampling_check(request->sampling, err));
    if (!request->n_prompt || !request->max_tokens)
        return ridge_fail(err, RIDGE_INVALID, "a request needs a prompt, and at least one token to generate");
    if (request->n_prompt > scheduler->options.context)
        return ridge_fail(err, RIDGE_INVALID, "%zu tokens are past the context of %zu", request->n_prompt,
                          scheduler->options.context);
    for (size_t i = 0; i < request->n_prompt; i++)
        if (request->prompt[i] < 0 || (size_t)request->prompt[i] >= scheduler->vocab)
            return ridge_fail(err, RIDGE_INVALID, "token id %d is outside the model's vocabulary of %zu",
                              request->prompt[i], scheduler->vocab);
    if (find_active(scheduler, request->id) < scheduler->n_active)
        return ridge_fail(err, RIDGE_INVALID, "request %llu is active already",
                          (unsigned long long)request->id);
    if (scheduler->n_active == scheduler->options.slots)
        return ridge_fail(err, RIDGE_INVALID, "all %zu slots are in use", scheduler->options.slots);
    return RIDGE_OK;
}

/* Different prompts get independent noise, even from one seed. */
static ridge_sampling sampling_of(const ridge_request *request)
{
    ridge_sampling sampling =
        request->sampling ? *request->sampling : (ridge_sampling){.version = RIDGE_API_VERSION};
    for (size_t i = 0; i < request->n_prompt; i++)
        sampling.seed = ridge_random_at(sampling.seed, (uint64_t)request->prompt[i]);
    return sampling;
}

ridge_status ridge_scheduler_add(ridge_scheduler *scheduler, const ridge_request *request, ridge_error *err)
{
    RIDGE_TRY(check_request(scheduler, request, err));
    ridge_slot *slot = scheduler->order[scheduler->n_active++];
    /* The prompt's last token is always computed, for its logits. */
    size_t usable = scheduler->options.reuse_prefix ? ridge_min(slot->cached, request->n_prompt - 1) : 0;
    slot->cached = slot->reused = ridge_common_prefix(slot->tokens, request->prompt, usable);
    slot->draft_cached = ridge_min(slot->draft_cached, slot->cached);

    memcpy(slot->tokens, request->prompt, request->n_prompt * sizeof *slot->tokens);
    slot->length = request->n_prompt;
    slot->limit =
        slot->length + ridge_min(request->max_tokens, scheduler->options.context + 1 - slot->length);
    slot->sampling = sampling_of(request);
    slot->request = *request;
    slot->request.prompt = NULL;
    slot->request.sampling = NULL;
    return RIDGE_OK;
}

bool ridge_scheduler_cancel(ridge_scheduler *scheduler, uint64_t id)
{
    size_t at = find_active(scheduler, id), last = scheduler->options.slots - 1;
    if (at == scheduler->n_active)
        return false;
    ridge_slot *slot = scheduler->order[at];
    memmove(&scheduler->order[at], &scheduler->order[at + 1], (last - at) * sizeof *scheduler->order);
    scheduler->order[last] = slot;
    scheduler->n_active--;
    return true;
}

const ridge_event *ridge_scheduler_event(const ridge_scheduler *scheduler, size_t index)
{
    return index < scheduler->n_turns ? &scheduler->turns[index].event : NULL;
}
