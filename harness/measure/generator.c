#include "harness/measure/generator.h"

#include "kernels/core/common.h"
#include "models/decode/scheduler.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool generator_is_asked(const run_options *options)
{
    return options->temperature.is_set || options->top_k || options->top_p.is_set || options->chat ||
           options->system || options->draft || options->draft_tokens || options->context;
}

static ridge_status choose_sampling(ridge_sampling *out, const run_job *job, ridge_error *err)
{
    const run_options *options = job->options;
    bool cut = options->top_k || options->top_p.is_set;
    *out = (ridge_sampling){.version = RIDGE_API_VERSION,
                            .temperature = options->temperature.is_set ? options->temperature.value : cut,
                            .top_k = options->top_k,
                            .top_p = options->top_p.value,
                            .seed = options->seed};
    if (options->top_p.is_set && out->top_p == 0)
        return ridge_fail(err, RIDGE_INVALID, "--top-p 0 would keep no token; 1 keeps all");
    if (cut && out->temperature == 0)
        result_warn(job->result, "--temperature 0 is greedy, so --top-k and --top-p do not apply");
    return RIDGE_OK;
}

static ridge_status choose_stops(generator *gen, const ridge_model_info *info,
                                 const ridge_tokenizer *tokenizer, const ridge_chat *chat, ridge_error *err)
{
    gen->stops = calloc(info->n_eos + 2, sizeof *gen->stops);
    if (!gen->stops)
        return ridge_out_of_memory(err);
    for (; gen->n_stops < info->n_eos; gen->n_stops++)
        gen->stops[gen->n_stops] = info->eos[gen->n_stops];
    if (!chat)
        return RIDGE_OK;
    /* A fine-tune often keeps its base model's config. An id of -1 is never drawn. */
    const char *end = ridge_chat_end(chat);
    int32_t end_token = end ? ridge_token_find(tokenizer, end) : -1;
    gen->stops[gen->n_stops++] = ridge_tokenizer_eos(tokenizer);
    gen->stops[gen->n_stops++] = end_token;
    gen->stop_text = end_token < 0 ? end : NULL;
    return RIDGE_OK;
}

/* A GGUF file's tokenizer has ids for the padding of the embeddings too, so only the ids that both have are
 * compared, and the others must be few. */
static ridge_status compare_vocabularies(const generator *gen, const ridge_tokenizer *ours,
                                         const ridge_tokenizer *theirs, ridge_error *err)
{
    size_t our_size = ridge_tokenizer_size(ours), their_size = ridge_tokenizer_size(theirs);
    size_t shared = ridge_min(our_size, their_size);
    const char *model = gen->job->options->model;
    if (ridge_max(our_size, their_size) - shared > shared / 100)
        return ridge_fail(err, RIDGE_INVALID,
                          "the draft %s has a vocabulary of %zu tokens, and %s one of %zu", gen->draft.name,
                          their_size, model, our_size);
    for (int32_t id = 0; (size_t)id < shared; id++) {
        size_t our_length = 0, their_length = 0;
        const char *a = ridge_token_name(ours, id, &our_length),
                   *b = ridge_token_name(theirs, id, &their_length);
        if (a && b && (our_length != their_length || memcmp(a, b, our_length) != 0))
            return ridge_fail(err, RIDGE_INVALID,
                              "the draft %s has another vocabulary than %s: token %d differs",
                              gen->draft.name, model, id);
    }
    return RIDGE_OK;
}

static ridge_status open_other_model(generator *gen, const ridge_tokenizer *tokenizer, ridge_error *err)
{
    const char *name = gen->draft.name = gen->draft_name;
    RIDGE_TRY(subject_open_source(&gen->draft_source, name, gen->job, err));
    gen->draft.source = gen->draft_source;
    const ridge_model_info *info = ridge_source_info(gen->draft_source);
    if (info->kind != RIDGE_MODEL_DECODER)
        return ridge_fail(err, RIDGE_INVALID, "the draft %s is not a decoder", name);
    if (info->random_weights)
        return ridge_fail(err, RIDGE_INVALID, "the draft %s has random weights, and can guess nothing", name);
    ridge_tokenizer *theirs;
    RIDGE_TRY(ridge_tokenizer_open(&theirs, name, gen->job->progress, err));
    ridge_status status = compare_vocabularies(gen, tokenizer, theirs, err);
    ridge_tokenizer_free(theirs);
    return status;
}

static ridge_status choose_draft(generator *gen, const ridge_source *source, const ridge_tokenizer *tokenizer,
                                 ridge_error *err)
{
    const run_options *options = gen->job->options;
    if (!options->draft)
        return options->draft_tokens ? ridge_fail(err, RIDGE_INVALID, "--draft-tokens needs a --draft")
                                     : RIDGE_OK;
    gen->draft_tokens = options->draft_tokens ? options->draft_tokens : RIDGE_DRAFT_TOKENS;
    if (strcasecmp(options->draft, "ngram") == 0)
        return RIDGE_OK;

    size_t length;
    const char *recipe = subject_split_name(&length, options->draft);
    gen->draft = (model_subject){.name = options->model, .source = source};
    gen->draft_has_recipe = recipe != NULL;
    if (recipe)
        RIDGE_TRY(ridge_recipe_parse_with(&gen->draft.recipe, options->registry, recipe, err));
    gen->draft_name = strndup(options->draft, length);
    if (!gen->draft_name)
        return ridge_out_of_memory(err);
    return length && strcmp(gen->draft_name, options->model) != 0 ? open_other_model(gen, tokenizer, err)
                                                                  : RIDGE_OK;
}

ridge_status generator_open(generator *out, const run_job *job, const ridge_source *source,
                            const ridge_tokenizer *tokenizer, const ridge_chat *chat, ridge_error *err)
{
    *out = (generator){.job = job};
    RIDGE_TRY(choose_sampling(&out->sampling, job, err));
    RIDGE_TRY(choose_stops(out, ridge_source_info(source), tokenizer, chat, err));
    return choose_draft(out, source, tokenizer, err);
}

void generator_close(generator *gen)
{
    subject_unload(&gen->draft);
    ridge_source_free(gen->draft_source);
    free(gen->draft_name);
    free(gen->stops);
    *gen = (generator){0};
}

static ridge_status survey_draft(double *bytes, generator *gen, const model_subject *subject,
                                 work_shape shape, ridge_error *err)
{
    model_subject *draft = &gen->draft;
    draft->config = subject->config;
    if (!gen->draft_has_recipe)
        draft->recipe = subject->recipe;
    size_t *tokens = &shape.tokens[PHASE_PREFILL];
    *tokens = ridge_min(*tokens, ridge_source_info(draft->source)->context);
    work_survey survey;
    RIDGE_TRY(subject_survey(&survey, NULL, draft, &shape, gen->job->result, err));
    *bytes += (double)draft->weight_bytes + survey.session_bytes;
    return RIDGE_OK;
}

ridge_status generator_load(generator *gen, run_engine *engine, model_subject *subject, size_t context,
                            size_t sequences, double other_bytes, ridge_error *err)
{
    work_shape shape = {.tokens = {context}, .batch = sequences};
    size_t logits = sequences * gen->draft_tokens * ridge_source_info(subject->source)->vocab;
    other_bytes += (double)(logits * sizeof(float));
    if (gen->draft.source)
        RIDGE_TRY(survey_draft(&other_bytes, gen, subject, shape, err));
    RIDGE_TRY(subject_start(engine, subject, &shape, other_bytes, gen->job, err));
    if (!gen->draft.source)
        return RIDGE_OK;
    if (gen->draft.weight_bytes >= subject->weight_bytes)
        result_warn(gen->job->result,
                    "the draft at %s is no smaller than the model at %s, and can only slow it",
                    gen->draft.recipe.name, subject->recipe.name);
    RIDGE_TRY(subject_load(&gen->draft, engine->ctx, gen->job->progress, err));
    return engine_check(engine, err);
}

ridge_scheduler_options generator_with_draft(const generator *gen, ridge_scheduler_options options)
{
    options.draft = gen->draft.model;
    options.draft_ngram = gen->draft_tokens && !gen->draft.source;
    options.draft_tokens = gen->draft_tokens;
    return options;
}

ridge_request generator_request(const generator *gen, uint64_t id, const int32_t *prompt, size_t n_prompt,
                                size_t max_tokens)
{
    return (ridge_request){.version = RIDGE_API_VERSION,
                           .id = id,
                           .prompt = prompt,
                           .n_prompt = n_prompt,
                           .max_tokens = max_tokens,
                           .sampling = &gen->sampling,
                           .stops = gen->stops,
                           .n_stops = gen->n_stops};
}
