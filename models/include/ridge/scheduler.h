/* Generation with continuous batching: requests join and leave between steps, and each step is one pass that
 * decodes for every request under way and prefills a chunk of the waiting prompts.
 *
 * A request's tokens depend on the model, its prompt and its sampling, and on nothing else: not on the other
 * requests, the threads, or any of the scheduler's options, drafts included.
 *
 * The scheduler has no clock and no queue: the caller times steps, and holds what there is no slot for. One
 * thread at a time may use it. */
#ifndef RIDGE_SCHEDULER_H
#define RIDGE_SCHEDULER_H

#include <ridge/model.h>
#include <ridge/sampling.h>

#define RIDGE_MAX_DRAFT_TOKENS 32

typedef struct ridge_scheduler ridge_scheduler;

/* Zero is the default of every field but version and context. */
typedef struct {
    unsigned version;  /* RIDGE_API_VERSION */
    bool reuse_prefix; /* a prompt's start is not computed if a slot has it from a present or past request */
    bool draft_ngram;  /* speculates with no draft model: see below */
    size_t context;    /* the most tokens in one sequence; at most the model's */
    size_t slots;      /* requests at once; default 1 */
    size_t chunk;      /* prompt tokens in a step, over all requests, the oldest first; default 256 */
    /* Speculation: a step checks guessed tokens too, and keeps those that the model would have chosen. The
     * guesses come from a decoder with the same tokenizer, or from repeats in the sequence itself. */
    const ridge_model *draft;
    size_t draft_tokens; /* the most guesses for a request in a step; default 3 */
} ridge_scheduler_options;

/* Allocates all that requests and steps will need. The context and the models must outlive the scheduler. */
ridge_status ridge_scheduler_create(ridge_scheduler **out, ridge_ctx *ctx, const ridge_model *model,
                                    const ridge_scheduler_options *options, ridge_error *err);
void ridge_scheduler_free(ridge_scheduler *scheduler);

typedef struct {
    unsigned version;      /* RIDGE_API_VERSION */
    uint64_t id;           /* the caller's name for it */
    const int32_t *prompt; /* copied */
    size_t n_prompt, max_tokens;
    const ridge_sampling *sampling; /* copied; NULL is greedy */
    /* Tokens that end the request, such as ridge_model_info.eos. Borrowed until it ends. */
    const int32_t *stops;
    size_t n_stops;
} ridge_request;

/* The requests that have been added and have not ended. */
size_t ridge_scheduler_active(const ridge_scheduler *scheduler);

/* Refuses a request that is empty or past the context, an id that is active, and any when all slots are. */
ridge_status ridge_scheduler_add(ridge_scheduler *scheduler, const ridge_request *request, ridge_error *err);

/* Ends a request at once, with no event. Returns whether it was active. */
bool ridge_scheduler_cancel(ridge_scheduler *scheduler, uint64_t id);

/* Takes one step, if any request is active. After a failure the requests are as they were. */
ridge_status ridge_scheduler_step(ridge_scheduler *scheduler, ridge_error *err);

typedef enum {
    RIDGE_FINISH_NONE,    /* it goes on */
    RIDGE_FINISH_STOP,    /* at a stop token, which is not among its tokens */
    RIDGE_FINISH_LENGTH,  /* at max_tokens */
    RIDGE_FINISH_CONTEXT, /* before max_tokens, with the context full */
} ridge_finish;

/* What one step did for one request. */
typedef struct {
    uint64_t id;
    size_t n_reused, n_prefilled; /* of its prompt's tokens: found in the cache, and computed */
    const int32_t *tokens;        /* those that it gained */
    size_t n_tokens;
    size_t n_drafted, n_accepted; /* guesses that were checked, and those that were right */
    ridge_finish finish;
} ridge_event;

/* The last step's events: one for each request that took part, the oldest first, then NULL. They last until
 * the next step, so requests may be added and cancelled while they are read. */
const ridge_event *ridge_scheduler_event(const ridge_scheduler *scheduler, size_t index);

#endif
