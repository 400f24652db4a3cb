#include "tests/models/invariance.h"

#include "tests/models/rig.h"

#include <stdlib.h>

typedef struct {
    const rig *rig;
    const int32_t *tokens;
    size_t length;
    const float *expected;
    size_t rows, width; /* of expected */
} baseline;

static ridge_sequence whole(const baseline *b)
{
    return (ridge_sequence){.tokens = b->tokens, .n_tokens = b->length, .n_outputs = b->rows};
}

/* Feeds a decoder in calls whose sizes go round the list, which ends with 0. */
static void in_calls(const baseline *b, const size_t *sizes, size_t pass_tokens, const char *how)
{
    ridge_session *session =
        rig_session(b->rig, (ridge_session_options){.context = b->length, .pass_tokens = pass_tokens});
    float *out = rig_rows(b->rows, b->width);
    for (size_t at = 0, turn = 0; at < b->length; turn = sizes[turn + 1] ? turn + 1 : 0) {
        size_t count = ridge_min(sizes[turn], b->length - at);
        ridge_sequence call = {
            .tokens = b->tokens + at, .n_tokens = count, .position = at, .n_outputs = count};
        assert_ok(rig_forward(session, out + at * b->width, call, &err));
        at += count;
    }
    rig_assert_same(b->rig, out, b->expected, b->rows, how);
    free(out);
    ridge_session_free(session);
}

/* The wanted rows of a decoder straddle its last two passes. */
static void last_outputs(const baseline *b, size_t wanted)
{
    ridge_session *session =
        rig_session(b->rig, (ridge_session_options){.context = b->length, .pass_tokens = b->length - 2});
    ridge_sequence sequence = whole(b);
    sequence.n_outputs = wanted;
    float *out = rig_rows(wanted, b->width);
    assert_ok(rig_forward(session, out, sequence, &err));
    rig_assert_same(b->rig, out, b->expected + (b->rows - wanted) * b->width, wanted,
                    "only the last outputs");
    free(out);
    ridge_session_free(session);
}

/* Between a sequence that wants one row and one that wants none. A fourth comes after them, in a later pass
 * if passes are short. */
static void in_company(const baseline *b, size_t pass_tokens)
{
    const rig *r = b->rig;
    bool decoder = r->info->kind == RIDGE_MODEL_DECODER;
    int32_t *others = rig_tokens(r, 5, 2);
    ridge_sequence sequences[] = {
        {.tokens = others, .n_tokens = 5, .n_outputs = 1},
        whole(b),
        {.tokens = others, .n_tokens = 1},
        {.tokens = b->tokens, .n_tokens = 3, .n_outputs = rig_outputs(r, 3)},
    };
    size_t count = RIDGE_COUNT(sequences), last_rows = sequences[3].n_outputs;
    for (size_t i = 0; decoder && i < count; i++)
        sequences[i].slot = count - 1 - i;

    ridge_session *session =
        rig_session(r, (ridge_session_options){
                           .context = b->length, .slots = decoder ? count : 0, .pass_tokens = pass_tokens});
    float *out = rig_rows(1 + b->rows + last_rows, b->width), *alone = rig_run(r, b->tokens, 3);
    assert_ok(
        ridge_forward(session, out, &(ridge_batch){.sequences = sequences, .n_sequences = count}, &err));
    rig_assert_same(r, out + b->width, b->expected, b->rows, "beside other sequences");
    rig_assert_same(r, out + (1 + b->rows) * b->width, alone, last_rows, "after other sequences");
    free(alone);
    free(out);
    free(others);
    ridge_session_free(session);
}

/* Three sequences at different depths take steps together, as a server's do. */
static void decoded_together(const baseline *b)
{
    enum {
        SLOTS = 3,
        STEPS = 3
    };
    const size_t depths[SLOTS] = {b->length - STEPS, 1, b->length / 4};
    ridge_session *session =
        rig_session(b->rig, (ridge_session_options){.context = b->length, .slots = SLOTS});
    ridge_sequence sequences[SLOTS];
    ridge_batch batch = {.sequences = sequences, .n_sequences = SLOTS};
    for (size_t i = 0; i < SLOTS; i++)
        sequences[i] = (ridge_sequence){.tokens = b->tokens, .n_tokens = depths[i], .slot = i};
    assert_ok(ridge_forward(session, NULL, &batch, &err));

    float *out = rig_rows(SLOTS, b->width);
    for (size_t step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < SLOTS; i++) {
            size_t at = depths[i] + step;
            sequences[i] = (ridge_sequence){
                .tokens = b->tokens + at, .n_tokens = 1, .slot = i, .position = at, .n_outputs = 1};
        }
        assert_ok(ridge_forward(session, out, &batch, &err));
        for (size_t i = 0; i < SLOTS; i++)
            rig_assert_same(b->rig, out + i * b->width, b->expected + sequences[i].position * b->width, 1,
                            "decoded beside other sequences");
    }
    free(out);
    ridge_session_free(session);
}

/* The first layer, those between, and the last, each in a call of its own. A decoder's last token then goes
 * through them all, and so reads what each range cached. */
static void in_ranges(const baseline *b)
{
    const ridge_model_info *info = b->rig->info;
    ridge_session *session =
        rig_session(b->rig, (ridge_session_options){.context = b->length, .pass_tokens = b->length / 2});
    size_t held_back = info->kind == RIDGE_MODEL_DECODER, count = b->length - held_back;
    float *out = rig_rows(b->rows, b->width);
    ridge_sequence sequence = {.tokens = b->tokens,
                               .n_tokens = count,
                               .n_outputs = b->rows - held_back,
                               .hidden = rig_rows(count, info->width)};
    const size_t cuts[] = {0, 1, info->layers - 1, info->layers};
    for (size_t i = 0; i + 1 < RIDGE_COUNT(cuts); i++) {
        ridge_batch batch = {
            .sequences = &sequence, .n_sequences = 1, .first_layer = cuts[i], .end_layer = cuts[i + 1]};
        if (batch.first_layer < batch.end_layer)
            assert_ok(ridge_forward(session, batch.end_layer == info->layers ? out : NULL, &batch, &err));
    }
    ridge_sequence last = {.tokens = b->tokens + count, .n_tokens = 1, .position = count, .n_outputs = 1};
    if (held_back)
        assert_ok(rig_forward(session, out + count * b->width, last, &err));
    rig_assert_same(b->rig, out, b->expected, b->rows, "through ranges of layers");
    free(sequence.hidden);
    free(out);
    ridge_session_free(session);
}

/* Another context shares the weights. */
static void on_threads(baseline b, ridge_isa isa, size_t threads)
{
    rig shared = *b.rig;
    shared.ctx = rig_ctx((ridge_ctx_options){.isa = isa, .threads = threads});
    b.rig = &shared;
    const char *how = test_string("on %zu threads", threads);
    if (shared.info->kind == RIDGE_MODEL_DECODER) {
        in_calls(&b, (size_t[]){b.length - 5, 1, 3, 0}, 0, how);
    } else {
        float *out = rig_run(&shared, b.tokens, b.length);
        rig_assert_same(&shared, out, b.expected, b.rows, how);
        free(out);
    }
    ridge_ctx_free(shared.ctx);
}

void invariance_check(const char *name, const char *recipe, ridge_isa isa, size_t length)
{
    rig r = rig_open(name, recipe, (ridge_ctx_options){.isa = isa});
    int32_t *tokens = rig_tokens(&r, length, 1);
    float *expected = rig_run(&r, tokens, length);
    baseline b = {&r, tokens, length, expected, rig_outputs(&r, length), r.info->output_width};

    if (r.info->kind == RIDGE_MODEL_DECODER) {
        in_calls(&b, (size_t[]){1, 0}, 1, "token by token");
        in_calls(&b, (size_t[]){2, 3, 4, 5, 6, 7, 8, 9, 17, 1, 65, 33, 0}, 0, "in uneven calls");
        in_calls(&b, (size_t[]){length, 0}, 7, "in passes of 7");
        decoded_together(&b);
    }
    if (b.rows > 1) {
        last_outputs(&b, 1);
        last_outputs(&b, 5);
    }
    in_company(&b, 4 * length + 64);
    in_company(&b, length);
    in_ranges(&b);
    on_threads(b, isa, 2);
    on_threads(b, isa, 3);
    free(expected);
    free(tokens);
    rig_close(&r);
}
