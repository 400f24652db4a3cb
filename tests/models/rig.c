#include "tests/models/rig.h"

#include "kernels/core/random.h"
#include "kernels/formats/half.h"

#include <stdlib.h>

ridge_ctx *rig_ctx(ridge_ctx_options options)
{
    ridge_ctx *ctx;
    options.version = RIDGE_API_VERSION;
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    return ctx;
}

rig rig_open_seeded(const char *name, const char *recipe, ridge_ctx_options options, uint64_t seed)
{
    rig r = {.ctx = rig_ctx(options)};
    ridge_recipe parsed;
    ridge_source_options source_options = {.version = RIDGE_API_VERSION, .seed = seed};
    assert_ok(ridge_recipe_parse(&parsed, recipe, &err));
    assert_ok(ridge_source_open(&r.source, name, &source_options, &err));
    assert_ok(ridge_model_load(&r.model, r.ctx, r.source, &parsed, NULL, &err));
    r.info = ridge_model_get_info(r.model);
    r.stats = ridge_model_get_stats(r.model);
    r.title = test_string("%s at %s on %s", r.info->architecture, recipe, ridge_isa_name(options.isa));
    return r;
}

rig rig_open(const char *name, const char *recipe, ridge_ctx_options options)
{
    return rig_open_seeded(name, recipe, options, 0);
}

void rig_close(rig *r)
{
    ridge_model_free(r->model);
    ridge_source_free(r->source);
    ridge_ctx_free(r->ctx);
}

void rig_fetch(const char *name)
{
    ridge_source *source;
    ridge_error err = {0};
    ridge_source_options options = {.version = RIDGE_API_VERSION};
    ridge_status status = ridge_source_open(&source, name, &options, &err);
    if (status == RIDGE_SYSTEM || status == RIDGE_NOT_FOUND)
        test_unavailable(err.message);
    if (status != RIDGE_OK)
        test_fail("%s", err.message);
    ridge_source_free(source);
}

ridge_session *rig_session(const rig *r, ridge_session_options options)
{
    ridge_session *session;
    options.version = RIDGE_API_VERSION;
    assert_ok(ridge_session_create(&session, r->ctx, r->model, &options, &err));
    return session;
}

ridge_isa rig_next_isa(ridge_isa isa)
{
    while (++isa < RIDGE_ISA_END) {
        ridge_cpu cpu;
        if (ridge_cpu_obtain(&cpu, NULL, isa, NULL) == RIDGE_OK)
            break;
    }
    return isa;
}

int32_t *rig_tokens(const rig *r, size_t count, uint64_t seed)
{
    int32_t *tokens = malloc(count * sizeof *tokens);
    if (!tokens)
        test_fail("out of memory");
    ridge_random random = {seed};
    for (size_t i = 0; i < count; i++)
        tokens[i] = (int32_t)ridge_random_below(&random, (uint32_t)r->info->vocab);
    return tokens;
}

float *rig_rows(size_t rows, size_t width)
{
    float *values = malloc(rows * width * sizeof *values);
    if (!values)
        test_fail("out of memory");
    for (size_t i = 0; i < rows * width; i++)
        values[i] = NAN;
    return values;
}

size_t rig_outputs(const rig *r, size_t n_tokens)
{
    return r->info->kind == RIDGE_MODEL_CLASSIFIER ? 1 : n_tokens;
}

ridge_status rig_forward(ridge_session *session, float *out, ridge_sequence sequence, ridge_error *err)
{
    return ridge_forward(session, out, &(ridge_batch){.sequences = &sequence, .n_sequences = 1}, err);
}

float *rig_run(const rig *r, const int32_t *tokens, size_t n_tokens)
{
    return rig_run_typed(r, tokens, NULL, n_tokens);
}

float *rig_run_typed(const rig *r, const int32_t *tokens, const int32_t *token_types, size_t n_tokens)
{
    ridge_sequence sequence = {.tokens = tokens,
                               .n_tokens = n_tokens,
                               .n_outputs = rig_outputs(r, n_tokens),
                               .token_types = token_types};
    ridge_session *session = rig_session(r, (ridge_session_options){.context = n_tokens});
    float *out = rig_rows(sequence.n_outputs, r->info->output_width);
    assert_ok(rig_forward(session, out, sequence, &err));
    ridge_session_free(session);
    return out;
}

void rig_assert_same(const rig *r, const float *got, const float *expected, size_t rows, const char *how)
{
    size_t width = r->info->output_width;
    for (size_t i = 0; i < rows * width; i++)
        if (!isfinite(got[i]) || ridge_float_bits(got[i]) != ridge_float_bits(expected[i]))
            test_fail("%s, %s: row %zu of %zu, column %zu is %.9g, not %.9g", r->title, how, i / width, rows,
                      i % width, got[i], expected[i]);
}
