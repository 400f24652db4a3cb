/* Embeddings, pairs and entities of published checkpoints: see tests/reference/heads.py. */
#include "models/encode/answers.h"
#include "tests/models/reference.h"

#include <ridge/encoder.h>

#include <string.h>

#define TOLERANCE 1e-4

typedef struct {
    rig r;
    ridge_tokenizer *tokenizer;
    ridge_tokens text, pair;
    ridge_encoder *encoder;
} subject;

static ridge_encoder_answer encode(subject *s, const json_t *item, const ridge_encoder_options *options)
{
    const char *text = reference_string(item, "text"), *pair = reference_string(item, "pair");
    assert_ok(ridge_tokenize(&s->text, s->tokenizer, text, strlen(text), false, &err));
    if (pair)
        assert_ok(ridge_tokenize(&s->pair, s->tokenizer, pair, strlen(pair), false, &err));
    ridge_encoder_free(s->encoder);
    assert_ok(ridge_encoder_create(&s->encoder, &s->r.ctx, 1, s->r.model, s->tokenizer, options, &err));
    ridge_encoder_answer answer;
    ridge_encoder_input input = {&s->text, pair ? &s->pair : NULL};
    assert_ok(ridge_encode(s->encoder, &answer, &input, 1, &err));
    return answer;
}

static void check_values(subject *s, const json_t *item)
{
    ridge_encoder_options options = {.version = RIDGE_API_VERSION,
                                     .chunk = (size_t)reference_number(item, "chunk"),
                                     .overlap = (size_t)reference_number(item, "overlap"),
                                     .pooling = (ridge_chunk_pooling)reference_number(item, "pool")};
    if (json_object_get(item, "mode"))
        options.embedding.pooling = (ridge_token_pooling)reference_number(item, "mode");
    else
        assert_ok(ridge_source_embedding(&options.embedding, s->r.source, &err));
    ridge_encoder_answer answer = encode(s, item, &options);
    assert_int_equal(answer.chunks, options.chunk ? (size_t)reference_number(item, "chunks") : 1);
    const json_t *values = json_object_get(item, "values");
    assert_true(json_array_size(values) > 0);
    for (size_t i = 0; i < json_array_size(values); i++)
        assert_near(answer.values[i], json_number_value(json_array_get(values, i)), TOLERANCE);
}

/* Chunks see less of the text, so they must find the same entities, though not with the same scores. */
static void check_entities(subject *s, const json_t *item, size_t chunk, size_t overlap)
{
    ridge_encoder_answer answer = encode(
        s, item, &(ridge_encoder_options){.version = RIDGE_API_VERSION, .chunk = chunk, .overlap = overlap});
    assert_true(chunk ? answer.chunks > 1 : answer.chunks == 1);
    ridge_entity found[128];
    assert_true(answer.rows <= RIDGE_COUNT(found));
    for (size_t i = 0; i < answer.rows; i++)
        ridge_label_scores(answer.values + i * s->r.info->output_width, s->r.info);
    size_t count = ridge_group_entities(found, answer.values, &s->text, reference_string(item, "text"),
                                        s->tokenizer, s->r.info);
    const json_t *entities = json_object_get(item, "entities");
    assert_int_equal(count, json_array_size(entities));
    for (size_t i = 0; i < count; i++) {
        const json_t *entity = json_array_get(entities, i);
        assert_string_equal(found[i].type, reference_string(entity, "type"));
        assert_int_equal(found[i].begin, (size_t)reference_number(entity, "begin"));
        assert_int_equal(found[i].end, (size_t)reference_number(entity, "end"));
        if (!chunk)
            assert_near(found[i].score, reference_number(entity, "score"), TOLERANCE);
    }
}

static void check_model(void **state)
{
    const char *name = *state;
    rig_fetch(name);
    subject s = {.r = rig_open(name, "f32", (ridge_ctx_options){.threads = 2})};
    assert_ok(ridge_tokenizer_open(&s.tokenizer, name, NULL, &err));
    json_t *cases = reference_load("heads.json");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        if (strcmp(reference_string(item, "name"), name) != 0)
            continue;
        if (s.r.info->kind != RIDGE_MODEL_TAGGER) {
            check_values(&s, item);
            continue;
        }
        check_entities(&s, item, 0, 0);
        check_entities(&s, item, 20, 8);
        check_entities(&s, item, 19, 0); /* the first edge is within "Johann Sebastian Bach" */
    }
    assert_non_null(s.encoder);
    json_decref(cases);
    ridge_encoder_free(s.encoder);
    ridge_tokens_release(&s.text);
    ridge_tokens_release(&s.pair);
    ridge_tokenizer_free(s.tokenizer);
    rig_close(&s.r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"embeddings", check_model, .initial_state = "sentence-transformers/all-MiniLM-L6-v2"},
        {"pairs", check_model, .initial_state = "cross-encoder/ms-marco-MiniLM-L6-v2"},
        {"entities", check_model, .initial_state = "dslim/bert-base-NER"},
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
