/* What is allocated, when, and what happens if it cannot be.
 *
 * The linker sends the library's own calls of malloc, calloc and realloc here too. What those leak is found
 * by LeakSanitizer. */
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <ridge/scheduler.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_size_t calls, failing_call, live_bytes, asked_bytes;

static bool may_allocate(size_t bytes)
{
    asked_bytes += bytes;
    return ++calls != failing_call;
}

void *real_malloc(size_t bytes) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t bytes) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t bytes) __asm__("__real_realloc");
void *counted_malloc(size_t bytes) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t bytes) __asm__("__wrap_calloc");
void *counted_realloc(void *memory, size_t bytes) __asm__("__wrap_realloc");

void *counted_malloc(size_t bytes)
{
    return may_allocate(bytes) ? real_malloc(bytes) : NULL;
}

void *counted_calloc(size_t count, size_t bytes)
{
    return may_allocate(count * bytes) ? real_calloc(count, bytes) : NULL;
}

void *counted_realloc(void *memory, size_t bytes)
{
    return may_allocate(bytes) ? real_realloc(memory, bytes) : NULL;
}

static void *counted_alloc(void *user, size_t bytes)
{
    (void)user;
    void *memory;
    if (!may_allocate(bytes) || posix_memalign(&memory, 64, bytes) != 0)
        return NULL;
    live_bytes += bytes;
    return memset(memory, 0, bytes);
}

static void counted_release(void *user, void *memory, size_t bytes)
{
    (void)user;
    live_bytes -= bytes;
    free(memory);
}

static const ridge_ctx_options counted = {.version = RIDGE_API_VERSION,
                                          .threads = 2,
                                          .allocator = {.alloc = counted_alloc, .release = counted_release}};

static void decoding_allocates_nothing(void **state)
{
    (void)state;
    enum {
        PROMPT = 3,
        CONTEXT = 270
    };
    const char *folder = tiny_write(NULL), *recipes[] = {"f32", "q4_0", "int8+emb=int4+kv=q8_0"};
    for (size_t i = 0; i < RIDGE_COUNT(recipes); i++) {
        rig r = rig_open(folder, recipes[i], counted);
        ridge_session *session = rig_session(&r, (ridge_session_options){.context = CONTEXT, .slots = 2});
        int32_t *tokens = rig_tokens(&r, CONTEXT, 1);
        float out[TINY_DECODER_VOCAB];
        assert_ok(rig_forward(session, out,
                              (ridge_sequence){.tokens = tokens, .n_tokens = PROMPT, .n_outputs = 1}, &err));

        size_t before = calls;
        assert_ok(ridge_session_fork(session, 1, 0, PROMPT, &err));
        for (size_t at = PROMPT; at < CONTEXT; at++) {
            ridge_sequence next = {.tokens = tokens + at, .n_tokens = 1, .position = at, .n_outputs = 1};
            assert_ok(rig_forward(session, out, next, &err));
        }
        assert_int_equal(calls, before);
        free(tokens);
        ridge_session_free(session);
        rig_close(&r);
        assert_int_equal(live_bytes, 0);
    }
}

/* All that is allocated to take a prompt, but for the cache's pages. Nothing that is freed is taken off. */
static size_t bytes_beside_the_cache(const char *folder, const char *recipe, size_t length)
{
    enum {
        OUTPUTS = 100
    };
    rig r = rig_open(folder, recipe, counted);
    int32_t *tokens = rig_tokens(&r, length, 1);
    float *out = rig_rows(OUTPUTS, r.info->output_width);
    const size_t before = asked_bytes;
    ridge_session *session = rig_session(&r, (ridge_session_options){.context = length});
    assert_ok(rig_forward(
        session, out, (ridge_sequence){.tokens = tokens, .n_tokens = length, .n_outputs = OUTPUTS}, &err));
    const size_t bytes = asked_bytes - before - ridge_session_cache(session).bytes;
    ridge_session_free(session);
    free(out);
    free(tokens);
    rig_close(&r);
    return bytes;
}

/* Page tables and key offsets grow, by a byte or so a token. One float a token would fail this. */
static void only_the_cache_grows_with_the_prompt(void **state)
{
    (void)state;
    const char *folder = tiny_write(
        &(tiny_options){.config = "{\"max_position_embeddings\": 8192, \"num_hidden_layers\": 1}"});
    const char *recipes[] = {"f32", "q4_0", "q4_0+kv=q4_0"};
    for (size_t i = 0; i < RIDGE_COUNT(recipes); i++) {
        const size_t at_800 = bytes_beside_the_cache(folder, recipes[i], 800);
        assert_in_range(bytes_beside_the_cache(folder, recipes[i], 8000), at_800, at_800 + 2 * 7200);
    }
}

/* The model is wide enough that the passes of the last prompt would make the scratch memory grow. */
static void a_scheduler_allocates_only_when_created(void **state)
{
    (void)state;
    const char *config = "{\"intermediate_size\": 8192, \"num_hidden_layers\": 1}";
    rig r = rig_open(tiny_write(&(tiny_options){.config = config}), "q8_0", counted);
    int32_t *tokens = rig_tokens(&r, 512, 1);
    ridge_scheduler_options options = {RIDGE_API_VERSION, .context = 520,       .slots = 2,
                                       .chunk = 512,      .reuse_prefix = true, .draft = r.model};
    ridge_scheduler *scheduler;
    assert_ok(ridge_scheduler_create(&scheduler, r.ctx, r.model, &options, &err));

    size_t before = calls;
    ridge_sampling sampling = {RIDGE_API_VERSION, .temperature = 1, .top_k = 100, .top_p = 0.9};
    for (size_t id = 0; id < 2; id++) {
        ridge_request request = {RIDGE_API_VERSION, id, tokens, id ? 512 : 4, 8, .sampling = &sampling};
        assert_ok(ridge_scheduler_add(scheduler, &request, &err));
        assert_ok(ridge_scheduler_step(scheduler, &err));
    }
    while (ridge_scheduler_active(scheduler))
        assert_ok(ridge_scheduler_step(scheduler, &err));
    assert_int_equal(calls, before);
    free(tokens);
    ridge_scheduler_free(scheduler);
    rig_close(&r);
    assert_int_equal(live_bytes, 0);
}

/* The context's scratch memory grows to fit the first pass this large, and is then kept. */
static void a_pass_that_runs_out_of_scratch_can_be_repeated(void **state)
{
    enum {
        LENGTH = 512
    };
    const char *config = "{\"intermediate_size\": 8192, \"num_hidden_layers\": 1}";
    rig r = rig_open(tiny_write(&(tiny_options){.architecture = *state, .config = config}), "q8_0", counted);
    ridge_session *session = rig_session(&r, (ridge_session_options){.context = LENGTH});
    int32_t *tokens = rig_tokens(&r, LENGTH, 1);
    float *out = rig_rows(LENGTH, r.info->output_width);
    ridge_sequence sequence = {.tokens = tokens, .n_tokens = LENGTH, .n_outputs = LENGTH};

    failing_call = calls + 1;
    assert_fails(rig_forward(session, out, sequence, &err), RIDGE_NO_MEMORY, "scratch");
    assert_int_equal(ridge_session_length(session, 0), 0);
    float *expected = rig_run(&r, tokens, LENGTH);
    size_t before = calls;
    assert_ok(rig_forward(session, out, sequence, &err));
    assert_int_equal(calls, before);
    rig_assert_same(&r, out, expected, LENGTH, "after memory ran out");

    free(expected);
    free(out);
    free(tokens);
    ridge_session_free(session);
    rig_close(&r);
}

/* From a folder to one row of outputs. */
static ridge_status whole_run(float *out, const char *folder, ridge_error *err)
{
    static const int32_t tokens[] = {5, 6, 7, 8, 9};
    const ridge_source_options source_options = {.version = RIDGE_API_VERSION};
    const ridge_session_options session_options = {.version = RIDGE_API_VERSION, .context = 16};
    rig r = {0};
    ridge_session *session = NULL;
    ridge_recipe recipe;
    ridge_status status = ridge_recipe_parse(&recipe, "q4_0+kv=q4_0", err);
    if (status == RIDGE_OK)
        status = ridge_ctx_create(&r.ctx, &counted, err);
    if (status == RIDGE_OK)
        status = ridge_source_open(&r.source, folder, &source_options, err);
    if (status == RIDGE_OK)
        status = ridge_model_load(&r.model, r.ctx, r.source, &recipe, NULL, err);
    if (status == RIDGE_OK)
        status = ridge_session_create(&session, r.ctx, r.model, &session_options, err);
    if (status == RIDGE_OK)
        status =
            rig_forward(session, out, (ridge_sequence){.tokens = tokens, .n_tokens = 5, .n_outputs = 1}, err);
    ridge_session_free(session);
    rig_close(&r);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    const char *folder = tiny_write(&(tiny_options){.architecture = *state, .shards = 2});
    float out[TINY_DECODER_VOCAB];
    size_t before = calls;
    assert_ok(whole_run(out, folder, &err));
    size_t count = calls - before;
    assert_true(count >= 4);
    for (size_t i = 1; i <= count; i++) {
        ridge_error err = {0};
        failing_call = calls + i;
        ridge_status status = whole_run(out, folder, &err);
        failing_call = 0;
        if (status != RIDGE_NO_MEMORY || !strstr(err.message, "memory") || live_bytes != 0)
            test_fail("allocation %zu of %zu failed: status %d, '%s', %zu bytes left", i, count, status,
                      err.message, (size_t)live_bytes);
    }
}

/* The table is nearly all of this model, so a second copy cannot hide in padding or scratch memory. */
static void tied_embeddings_are_held_once(void **state)
{
    (void)state;
    const char *folder =
        tiny_write(&(tiny_options){.config = "{\"tie_word_embeddings\": true, \"vocab_size\": 32000}"});
    const char *recipes[] = {"f32", "bf16", "q8_0", "q4_0", "int8", "stored"};
    for (size_t i = 0; i < RIDGE_COUNT(recipes); i++) {
        rig r = rig_open(folder, recipes[i], counted);
        size_t with_model = live_bytes, weights = r.stats->weight_bytes;
        assert_int_equal(r.stats->parameters, 32000 * 64 + 2 * (64 * (128 + 64 + 3 * 96) + 2 * 64) + 64);
        assert_in_range(r.stats->streamed.bytes, weights * 99 / 100, weights * 11 / 10);
        ridge_model_free(r.model);
        r.model = NULL;
        assert_in_range(with_model - live_bytes, weights, weights * 11 / 10);
        rig_close(&r);
    }
}

static void a_dry_run_holds_no_weights(void **state)
{
    (void)state;
    ridge_ctx_options options = counted;
    options.dry_run = true;
    rig r = rig_open("shape:llama-3.1-8b", "f32", options);
    assert_int_equal(r.stats->streamed.bytes, 0);
    assert_in_range(live_bytes, 0, 1 << 20);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoding_allocates_nothing),
        cmocka_unit_test(only_the_cache_grows_with_the_prompt),
        cmocka_unit_test(a_scheduler_allocates_only_when_created),
        cmocka_unit_test_prestate(a_pass_that_runs_out_of_scratch_can_be_repeated, "LlamaForCausalLM"),
        cmocka_unit_test_prestate(a_pass_that_runs_out_of_scratch_can_be_repeated,
                                  "BertForTokenClassification"),
        cmocka_unit_test_prestate(any_allocation_may_fail, "LlamaForCausalLM"),
        cmocka_unit_test_prestate(any_allocation_may_fail, "BertForSequenceClassification"),
        cmocka_unit_test(tied_embeddings_are_held_once),
        cmocka_unit_test(a_dry_run_holds_no_weights),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
