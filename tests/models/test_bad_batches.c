/* Sessions and batches that must be refused, each with a message that names the cause. */
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <stdlib.h>

enum {
    CONTEXT = 100,
    CACHED = 10
};

static const int32_t tokens[CONTEXT + 1] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5};

/* A decoder's session has two slots, and CACHED tokens in each. */
typedef struct {
    rig rig;
    ridge_session *session;
    float out[(CONTEXT + 2) * TINY_DECODER_VOCAB];
} fixture;

static int set_up(void **state)
{
    fixture *f = test_calloc(1, sizeof *f);
    f->rig = rig_open(tiny_write(&(tiny_options){.architecture = *state}), "f32", (ridge_ctx_options){0});
    size_t slots = f->rig.info->kind == RIDGE_MODEL_DECODER ? 2 : 0;
    f->session =
        rig_session(&f->rig, (ridge_session_options){.context = CONTEXT, .slots = slots, .pass_tokens = 4});
    for (size_t slot = 0; slot < slots; slot++)
        assert_ok(rig_forward(f->session, NULL,
                              (ridge_sequence){.tokens = tokens, .n_tokens = CACHED, .slot = slot}, &err));
    *state = f;
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    ridge_session_free(f->session);
    rig_close(&f->rig);
    test_free(f);
    return 0;
}

static void check_cache_is_intact(fixture *f)
{
    float *expected = rig_run(&f->rig, tokens, CACHED + 1);
    for (size_t slot = 0; slot < 2; slot++) {
        assert_int_equal(ridge_session_length(f->session, slot), CACHED);
        ridge_sequence next = {
            .tokens = tokens + CACHED, .n_tokens = 1, .slot = slot, .position = CACHED, .n_outputs = 1};
        assert_ok(rig_forward(f->session, f->out, next, &err));
        rig_assert_same(&f->rig, f->out, expected + (size_t)CACHED * TINY_DECODER_VOCAB, 1,
                        "after a refusal");
    }
    free(expected);
}

/* The bad sequence follows a good one, which would overwrite a decoder's slot 1 and fill a pass. */
static ridge_status second_in_batch(fixture *f, ridge_sequence bad, ridge_error *err)
{
    bool decoder = f->rig.info->kind == RIDGE_MODEL_DECODER;
    const ridge_sequence sequences[] = {{.tokens = tokens + 1, .n_tokens = 6, .slot = decoder}, bad};
    return ridge_forward(f->session, f->out, &(ridge_batch){.sequences = sequences, .n_sequences = 2}, err);
}

#define assert_refused(f, words, ...)                                                                        \
    assert_fails(second_in_batch(f, (ridge_sequence){__VA_ARGS__}, &err), RIDGE_INVALID, words)

static void check_any_model(fixture *f)
{
    const int32_t past[] = {1, (int32_t)f->rig.info->vocab}, negative[] = {1, -1};
    assert_refused(f, test_string("%d", past[1]), .tokens = past, .n_tokens = 2);
    assert_refused(f, "-1", .tokens = negative, .n_tokens = 2);
    assert_refused(f, "context", .tokens = tokens, .n_tokens = CONTEXT + 1);
    assert_refused(f, "token", .tokens = tokens, .n_tokens = 0);
    assert_refused(f, "output", .tokens = tokens, .n_tokens = 2, .n_outputs = 3);
    assert_refused(f, "slot", .tokens = tokens, .n_tokens = 1, .slot = 2);
    assert_refused(f, "position", .tokens = tokens, .n_tokens = 1, .position = CACHED + 1);
    assert_fails(rig_forward(f->session, NULL,
                             (ridge_sequence){.tokens = tokens, .n_tokens = 1, .n_outputs = 1}, &err),
                 RIDGE_INVALID, "out");
}

static void bad_sequences_for_a_decoder(void **state)
{
    fixture *f = *state;
    check_any_model(f);
    assert_refused(f, "context", .tokens = tokens, .n_tokens = CONTEXT - CACHED + 1, .position = CACHED);
    assert_refused(f, "position", .tokens = tokens, .n_tokens = 2, .position = SIZE_MAX);
    assert_refused(f, "context", .tokens = tokens, .n_tokens = SIZE_MAX, .position = 2);
    assert_refused(f, "slot", .tokens = tokens, .n_tokens = 1, .slot = 1);
    check_cache_is_intact(f);
}

static void bad_sequences_for_a_classifier(void **state)
{
    check_any_model(*state);
    assert_refused(*state, "output", .tokens = tokens, .n_tokens = 2, .n_outputs = 2);
    assert_refused(*state, "type 2", .tokens = tokens, .n_tokens = 2, .token_types = (int32_t[]){1, 2});
    assert_refused(*state, "type -1", .tokens = tokens, .n_tokens = 2, .token_types = (int32_t[]){0, -1});
    assert_refused(*state, "slot", .tokens = tokens, .n_tokens = 1, .slot = 1);
}

static void bad_ranges_of_layers(void **state)
{
    fixture *f = *state;
    ridge_sequence sequence = {.tokens = tokens + 1, .n_tokens = 1, .hidden = f->out};
    const size_t ranges[][2] = {{0, 3}, {2, 0}, {1, 1}, {2, 1}};
    for (size_t i = 0; i < RIDGE_COUNT(ranges); i++)
        assert_fails(
            ridge_forward(f->session, NULL, &(ridge_batch){&sequence, 1, ranges[i][0], ranges[i][1]}, &err),
            RIDGE_INVALID, "layer");
    sequence.hidden = NULL;
    for (size_t layer = 0; layer < 2; layer++)
        assert_fails(ridge_forward(f->session, NULL, &(ridge_batch){&sequence, 1, layer, layer + 1}, &err),
                     RIDGE_INVALID, "hidden");
    check_cache_is_intact(f);
}

static void bad_forks(void **state)
{
    fixture *f = *state;
    assert_fails(ridge_session_fork(f->session, 2, 0, 1, &err), RIDGE_INVALID, "slot");
    assert_fails(ridge_session_fork(f->session, 0, 2, 1, &err), RIDGE_INVALID, "slot");
    assert_fails(ridge_session_fork(f->session, 1, 0, CACHED + 1, &err), RIDGE_INVALID, "11");
    check_cache_is_intact(f);
}

static ridge_status create(const fixture *f, ridge_session_options options, ridge_error *err)
{
    ridge_session *session = NULL;
    ridge_status status = ridge_session_create(&session, f->rig.ctx, f->rig.model, &options, err);
    ridge_session_free(session);
    return status;
}

static void bad_sessions(void **state)
{
    ridge_session_options options = {.context = 1};
    assert_fails(create(*state, options, &err), RIDGE_INVALID, "version");
    options = (ridge_session_options){.version = RIDGE_API_VERSION};
    assert_fails(create(*state, options, &err), RIDGE_INVALID, "context");
    options.context = 2049;
    assert_fails(create(*state, options, &err), RIDGE_INVALID, "2048");
    /* Sizes in bytes would wrap round to 0. */
    options.context = 64;
    options.slots = (size_t)1 << 61;
    assert_fails(create(*state, options, &err), RIDGE_INVALID, "slots");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(bad_sequences_for_a_decoder, set_up, tear_down),
        cmocka_unit_test_prestate_setup_teardown(bad_sequences_for_a_classifier, set_up, tear_down,
                                                 "BertForSequenceClassification"),
        cmocka_unit_test_setup_teardown(bad_ranges_of_layers, set_up, tear_down),
        cmocka_unit_test_setup_teardown(bad_forks, set_up, tear_down),
        cmocka_unit_test_setup_teardown(bad_sessions, set_up, tear_down),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
