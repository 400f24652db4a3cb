/* The KV cache: cutting back, forking and reusing slots. A slot must always behave as a new session that was
 * given the same tokens. */
#include "kernels/core/random.h"
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 3,
    CONTEXT = 200
};

/* A session, and the tokens that each of its slots should hold. */
typedef struct {
    rig rig;
    ridge_session *session;
    int32_t tokens[SLOTS][CONTEXT];
    size_t lengths[SLOTS];
    ridge_random random;
} fixture;

static int set_up(void **state)
{
    fixture *f = test_calloc(1, sizeof *f);
    f->rig = rig_open(tiny_write(NULL), *state ? *state : "q8_0", (ridge_ctx_options){0});
    f->session = rig_session(&f->rig, (ridge_session_options){.context = CONTEXT, .slots = SLOTS});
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

static void check_lengths(const fixture *f)
{
    for (size_t slot = 0; slot < SLOTS; slot++)
        assert_int_equal(ridge_session_length(f->session, slot), f->lengths[slot]);
}

/* Writes count new tokens at a position, and checks their logits. */
static void feed(fixture *f, size_t slot, size_t position, size_t count)
{
    int32_t *tokens = f->tokens[slot];
    for (size_t i = position; i < position + count; i++)
        tokens[i] = (int32_t)ridge_random_below(&f->random, TINY_DECODER_VOCAB);
    f->lengths[slot] = position + count;

    float *out = rig_rows(count, TINY_DECODER_VOCAB), *expected = rig_run(&f->rig, tokens, position + count);
    ridge_sequence sequence = {.tokens = tokens + position,
                               .n_tokens = count,
                               .slot = slot,
                               .position = position,
                               .n_outputs = count};
    assert_ok(rig_forward(f->session, out, sequence, &err));
    rig_assert_same(&f->rig, out, expected + position * TINY_DECODER_VOCAB, count,
                    test_string("in slot %zu from position %zu", slot, position));
    check_lengths(f);
    free(out);
    free(expected);
}

static void fork_slot(fixture *f, size_t to, size_t from, size_t length)
{
    assert_ok(ridge_session_fork(f->session, to, from, length, &err));
    memmove(f->tokens[to], f->tokens[from], sizeof f->tokens[to]);
    f->lengths[to] = length;
    check_lengths(f);
}

/* On either side of the edges of pages. */
static const size_t cuts[] = {129, 128, 127, 100, 65, 64, 63, 1, 0};

static void cutting_back_forgets_the_rest(void **state)
{
    feed(*state, 0, 0, CONTEXT);
    for (size_t i = 0; i < RIDGE_COUNT(cuts); i++) {
        feed(*state, 0, cuts[i], 1);
        feed(*state, 0, cuts[i] + 1, 5);
    }
}

static void a_fork_and_its_parent_go_their_own_ways(void **state)
{
    feed(*state, 0, 0, 140);
    for (size_t i = 0; i < RIDGE_COUNT(cuts); i++) {
        fork_slot(*state, 1, 0, cuts[i]);
        feed(*state, 1, cuts[i], 3);
        feed(*state, 0, 140, 1);
    }
}

static void a_fork_outlives_its_parent(void **state)
{
    feed(*state, 0, 0, 100);
    fork_slot(*state, 1, 0, 100);
    fork_slot(*state, 2, 1, 70);
    feed(*state, 0, 0, CONTEXT);
    feed(*state, 1, 100, 2);
    feed(*state, 1, 10, 100);
    feed(*state, 2, 70, 2);
}

static void forks_write_to_a_shared_page_in_one_batch(void **state)
{
    fixture *f = *state;
    enum {
        SHARED = 70
    };
    feed(f, 0, 0, SHARED);
    fork_slot(f, 1, 0, SHARED);
    fork_slot(f, 2, 0, SHARED);
    ridge_sequence sequences[SLOTS];
    for (size_t slot = 0; slot < SLOTS; slot++) {
        f->tokens[slot][SHARED] = (int32_t)slot;
        f->lengths[slot]++;
        sequences[slot] = (ridge_sequence){
            .tokens = &f->tokens[slot][SHARED], .n_tokens = 1, .slot = slot, .position = SHARED};
    }
    assert_ok(
        ridge_forward(f->session, NULL, &(ridge_batch){.sequences = sequences, .n_sequences = SLOTS}, &err));
    for (size_t slot = 0; slot < SLOTS; slot++)
        feed(f, slot, SHARED + 1, 1);
}

/* The pool must not run dry: at the end, every slot fills its whole context. */
static void any_history_leaves_room_for_every_slot(void **state)
{
    fixture *f = *state;
    for (int step = 0; step < 120; step++) {
        size_t slot = ridge_random_below(&f->random, SLOTS);
        size_t back = ridge_random_below(&f->random, step % 4 ? 8 : CONTEXT);
        size_t position = f->lengths[slot] - ridge_min(back, f->lengths[slot]);
        size_t count = ridge_min(1 + ridge_random_below(&f->random, 90), CONTEXT - position);
        if (step % 3 == 0 || count == 0)
            fork_slot(f, (slot + 1 + step % 2) % SLOTS, slot, position);
        else
            feed(f, slot, position, count);
    }
    for (size_t slot = 0; slot < SLOTS; slot++)
        feed(f, slot, 0, CONTEXT);
}

static void the_pool_is_sized_by_the_run(void **state)
{
    const fixture *f = *state;
    /* Keys and values, 2 layers, one head of 32, in f16. */
    assert_int_equal(f->rig.stats->kv_bytes_per_token, 2 * 2 * 32 * 2);
    size_t needed = f->rig.stats->kv_bytes_per_token * SLOTS * CONTEXT;
    assert_in_range(ridge_session_cache(f->session).bytes, needed, needed * 3 / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(cutting_back_forgets_the_rest, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_fork_and_its_parent_go_their_own_ways, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_fork_outlives_its_parent, set_up, tear_down),
        cmocka_unit_test_setup_teardown(forks_write_to_a_shared_page_in_one_batch, set_up, tear_down),
        cmocka_unit_test_setup_teardown(any_history_leaves_room_for_every_slot, set_up, tear_down),
        /* In these, neighbouring slots share bytes. */
        cmocka_unit_test_prestate_setup_teardown(cutting_back_forgets_the_rest, set_up, tear_down,
                                                 "f32+kv=q8_0"),
        cmocka_unit_test_prestate_setup_teardown(any_history_leaves_room_for_every_slot, set_up, tear_down,
                                                 "f32+kv=q4_0"),
        cmocka_unit_test_setup_teardown(the_pool_is_sized_by_the_run, set_up, tear_down),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
