/* The operations that a pass reports, with weights and without. */
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    FILE *stream;
    char *text; /* a line for each operation */
    size_t size, begun, ended;
    uint64_t multiply_adds, pairs, keys, norm_floats;
} record;

static const char *format_name(const ridge_format *format)
{
    return format ? format->name : "-";
}

static void begin(void *user, const ridge_op *op)
{
    record *log = user;
    assert_int_equal(log->begun++, log->ended);
    fprintf(log->stream, "%d %s %s %s %s %d m=%zu n=%zu k=%zu bias=%d kv_heads=%zu pairs=%llu keys=%llu\n",
            op->kind, op->label, op->variant ? op->variant->name : "-", format_name(op->format),
            format_name(op->activations), op->arith, op->m, op->n, op->k, op->bias, op->kv_heads,
            (unsigned long long)op->pairs, (unsigned long long)op->keys);
    if (op->kind == RIDGE_OP_GEMM)
        log->multiply_adds += op->m * op->n * op->k;
    if (op->kind == RIDGE_OP_NORM)
        log->norm_floats += op->n * op->k;
    if (op->kind == RIDGE_OP_ATTENTION) {
        log->pairs += op->pairs;
        log->keys += op->keys;
    }
}

static void end(void *user, const ridge_op *op)
{
    (void)op;
    ((record *)user)->ended++;
}

/* The caller frees the record's text. */
static record observe(const rig *r, ridge_session *session, float *out, ridge_batch batch)
{
    record log = {0};
    log.stream = open_memstream(&log.text, &log.size);
    ridge_ctx_observe(r->ctx, &(ridge_observer){begin, end, &log});
    assert_ok(ridge_forward(session, out, &batch, &err));
    ridge_ctx_observe(r->ctx, NULL);
    assert_int_equal(fclose(log.stream), 0);
    assert_true(log.begun > 0);
    assert_int_equal(log.begun, log.ended);
    return log;
}

static const int32_t tokens[100];

/* A ragged batch that takes several passes, and then a step further. */
static void run_batches(record logs[2], const char *folder, const char *recipe, bool dry_run)
{
    rig r = rig_open(folder, recipe, (ridge_ctx_options){.dry_run = dry_run});
    bool decoder = r.info->kind == RIDGE_MODEL_DECODER;
    ridge_session *session =
        rig_session(&r, (ridge_session_options){.context = 100, .slots = 1 + decoder, .pass_tokens = 48});
    float *out = dry_run ? NULL : rig_rows(100, r.info->output_width);
    ridge_sequence sequences[] = {
        {.tokens = tokens, .n_tokens = 70, .n_outputs = 1},
        {.tokens = tokens, .n_tokens = 40, .slot = decoder, .n_outputs = rig_outputs(&r, 40)},
    };
    logs[0] = observe(&r, session, out, (ridge_batch){.sequences = sequences, .n_sequences = 2});
    ridge_sequence step = {.tokens = tokens, .n_tokens = 1, .position = decoder ? 70 : 0, .n_outputs = 1};
    logs[1] = observe(&r, session, out, (ridge_batch){.sequences = &step, .n_sequences = 1});
    free(out);
    ridge_session_free(session);
    rig_close(&r);
}

static void reports_what_a_real_run_does(void **state)
{
    const char *folder = tiny_write(&(tiny_options){.architecture = *state, .stored = &ridge_format_bf16});
    const char *recipes[] = {"f32", "q4_0+head=q8_0", "int8+emb=int4", "stored"};
    for (size_t i = 0; i < RIDGE_COUNT(recipes); i++) {
        record real[2], dry[2];
        run_batches(real, folder, recipes[i], false);
        run_batches(dry, folder, recipes[i], true);
        for (size_t j = 0; j < 2; j++) {
            assert_string_equal(dry[j].text, real[j].text);
            free(dry[j].text);
            free(real[j].text);
        }
    }
}

/* One token, deep in a cache that was never filled, meets every weight of every matrix once. */
static void a_decoded_token_matches_hand_arithmetic(void **state)
{
    (void)state;
    rig r = rig_open("shape:llama-3.1-8b", "q4_0", (ridge_ctx_options){.dry_run = true});
    ridge_session *session = rig_session(&r, (ridge_session_options){.context = 131072});
    ridge_sequence step = {.tokens = tokens, .n_tokens = 1, .position = 131071, .n_outputs = 1};
    record log = observe(&r, session, NULL, (ridge_batch){.sequences = &step, .n_sequences = 1});
    assert_int_equal(log.multiply_adds, 4096ULL * (32 * (2 * 4096 + 2 * 1024 + 3 * 14336) + 128256));
    assert_int_equal(log.pairs, 32 * 131072);
    assert_int_equal(log.keys, 32 * 131072);
    free(log.text);
    ridge_session_free(session);
    rig_close(&r);
}

static record observe_dry(const char *name, ridge_sequence sequence)
{
    rig r = rig_open(name, "f32", (ridge_ctx_options){.dry_run = true});
    ridge_session *session =
        rig_session(&r, (ridge_session_options){.context = sequence.position + sequence.n_tokens});
    record log = observe(&r, session, NULL, (ridge_batch){.sequences = &sequence, .n_sequences = 1});
    free(log.text);
    log.text = NULL;
    ridge_session_free(session);
    rig_close(&r);
    return log;
}

static record observe_ten_tokens(const char *architecture)
{
    return observe_dry(tiny_write(&(tiny_options){.architecture = architecture}),
                       (ridge_sequence){.n_tokens = 10, .n_outputs = 10});
}

static void a_prompt_matches_hand_arithmetic(void **state)
{
    (void)state;
    record decoder = observe_ten_tokens("LlamaForCausalLM"), encoder = observe_ten_tokens("BertModel");
    assert_int_equal(decoder.multiply_adds, 10 * 64 * (2 * (2 * 64 + 2 * 32 + 3 * 96) + TINY_DECODER_VOCAB));
    assert_int_equal(decoder.pairs, 2 * 55);
    assert_int_equal(encoder.multiply_adds, 10 * 64 * 2 * (4 * 64 + 2 * 96));
    assert_int_equal(encoder.pairs, 2 * 100);
}

static void windows_match_hand_arithmetic(void **state)
{
    (void)state;
    record mistral =
        observe_dry("shape:mistral-7b", (ridge_sequence){.n_tokens = 1, .position = 30000, .n_outputs = 1});
    assert_int_equal(mistral.pairs, 32 * 4096);
    assert_int_equal(mistral.keys, 32 * 4096);

    /* 8 layers see everything. In 14, a token sees 129, less what would be past either end. */
    record modernbert =
        observe_dry("shape:modernbert-base", (ridge_sequence){.n_tokens = 8192, .n_outputs = 8192});
    assert_int_equal(modernbert.pairs, 8 * 8192 * 8192 + 14 * (8192 * 129 - 64 * 65));
}

static void norms_read_the_vectors_that_they_have(void **state)
{
    (void)state;
    const ridge_sequence token = {.n_tokens = 1, .n_outputs = 1};
    assert_int_equal(observe_dry("shape:qwen3-0.6b", token).norm_floats, 28 * (2 * 1024 + 2 * 128) + 1024);
    assert_int_equal(observe_dry("shape:modernbert-base", token).norm_floats, (2 * 22 + 1) * 768);
    assert_int_equal(observe_dry("shape:falcon-7b", token).norm_floats, (32 + 1) * 2 * 4544);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"decoder", reports_what_a_real_run_does, .initial_state = "LlamaForCausalLM"},
        {"classifier", reports_what_a_real_run_does, .initial_state = "BertForSequenceClassification"},
        {"tagger", reports_what_a_real_run_does, .initial_state = "DistilBertForTokenClassification"},
        {"modernbert", reports_what_a_real_run_does, .initial_state = "ModernBertForSequenceClassification"},
        cmocka_unit_test(a_decoded_token_matches_hand_arithmetic),
        cmocka_unit_test(windows_match_hand_arithmetic),
        cmocka_unit_test(norms_read_the_vectors_that_they_have),
        cmocka_unit_test(a_prompt_matches_hand_arithmetic),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
