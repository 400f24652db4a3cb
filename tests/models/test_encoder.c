/* Chunks, pooling and workers, on tiny models. */
#include "models/encode/answers.h"
#include "models/encode/pooling.h"
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CLS = 2,
    SEP = 3,
    LONGEST = 2100,
    WORKERS = 3
};

typedef struct {
    rig r;
    ridge_tokenizer *tokenizer;
    ridge_tokens all; /* each is a word of one letter */
} subject;

static subject subject_open(const char *architecture, const char *config)
{
    const char *folder = tiny_write(&(tiny_options){.architecture = architecture, .config = config});
    subject s = {.r = rig_open(folder, "int8", (ridge_ctx_options){0})};
    assert_ok(ridge_tokenizer_open(&s.tokenizer, folder, NULL, &err));
    char text[2 * LONGEST];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)(i % 2 ? ' ' : 'a' + (i * i / 7) % 26);
    assert_ok(ridge_tokenize(&s.all, s.tokenizer, text, sizeof text, false, &err));
    assert_int_equal(s.all.count, LONGEST);
    return s;
}

static void subject_close(subject *s)
{
    ridge_tokens_release(&s->all);
    ridge_tokenizer_free(s->tokenizer);
    rig_close(&s->r);
}

static ridge_tokens part(const subject *s, size_t begin, size_t count)
{
    return (ridge_tokens){.ids = s->all.ids + begin, .spans = s->all.spans + begin, .count = count};
}

/* The rows of all the answers, which the caller frees. */
static float *encode(size_t *rows, const subject *s, ridge_encoder_options options, size_t workers,
                     const ridge_encoder_input *inputs, size_t count)
{
    ridge_ctx *contexts[WORKERS];
    for (size_t i = 0; i < workers; i++)
        contexts[i] = rig_ctx((ridge_ctx_options){0});
    options.version = RIDGE_API_VERSION;
    ridge_encoder *encoder;
    ridge_encoder_answer answers[32];
    assert_ok(ridge_encoder_create(&encoder, contexts, workers, s->r.model, s->tokenizer, &options, &err));
    assert_ok(ridge_encode(encoder, answers, inputs, count, &err));
    const size_t width = s->r.info->output_width;
    *rows = 0;
    for (size_t i = 0; i < count; i++)
        *rows += answers[i].rows;
    float *out = rig_rows(*rows, width);
    for (size_t i = 0, at = 0; i < count; at += answers[i++].rows) {
        assert_int_equal(answers[i].layers, s->r.info->layers);
        memcpy(out + at * width, answers[i].values, answers[i].rows * width * sizeof *out);
    }
    ridge_encoder_free(encoder);
    for (size_t i = 0; i < workers; i++)
        ridge_ctx_free(contexts[i]);
    return out;
}

/* The model's own rows for [CLS], some of the tokens, and [SEP]. */
static float *run_plainly(const subject *s, size_t begin, size_t end)
{
    int32_t ids[32] = {CLS};
    memcpy(ids + 1, s->all.ids + begin, (end - begin) * sizeof *ids);
    ids[1 + end - begin] = SEP;
    return rig_run(&s->r, ids, end - begin + 2);
}

static void batches_and_workers_change_no_bit(void **state)
{
    subject s = subject_open(*state, NULL);
    ridge_tokens texts[20];
    ridge_encoder_input inputs[RIDGE_COUNT(texts)];
    for (size_t i = 0; i < RIDGE_COUNT(texts); i++) {
        texts[i] = part(&s, i, i * 13 % 45);
        inputs[i] = (ridge_encoder_input){.text = &texts[i]};
    }
    size_t rows;
    ridge_encoder_options options = {.chunk = 16, .overlap = 3, .batch = 1};
    float *expected = encode(&rows, &s, options, 1, inputs, RIDGE_COUNT(inputs));
    for (size_t workers = 1; workers <= WORKERS; workers++) {
        options.batch = (size_t[]){64, 0, 3}[workers - 1];
        float *got = encode(&rows, &s, options, workers, inputs, RIDGE_COUNT(inputs));
        rig_assert_same(&s.r, got, expected, rows, "with workers");
        free(got);
    }
    free(expected);
    subject_close(&s);
}

/* It has more chunks than a round. */
static void a_long_input_is_the_weighted_mean_of_its_chunks(void **state)
{
    (void)state;
    subject s = subject_open("BertForSequenceClassification", NULL);
    ridge_tokens text = part(&s, 0, LONGEST - 1);
    double sums[2] = {0}, tokens = 0;
    for (size_t begin = 0, end = 0; end < text.count; begin += 2) {
        end = ridge_min(begin + 4, text.count);
        float *row = run_plainly(&s, begin, end);
        for (size_t i = 0; i < 2; i++)
            sums[i] += row[i] * (double)(end - begin);
        tokens += (double)(end - begin);
        free(row);
    }
    size_t rows;
    float *got = encode(&rows, &s, (ridge_encoder_options){.chunk = 6, .overlap = 2}, 1,
                        &(ridge_encoder_input){.text = &text}, 1);
    assert_true(got[0] == (float)(sums[0] / tokens) && got[1] == (float)(sums[1] / tokens));
    free(got);
    subject_close(&s);
}

static void an_overlap_is_split_in_the_middle(void **state)
{
    (void)state;
    subject s = subject_open("BertForTokenClassification", NULL);
    ridge_tokens text = part(&s, 0, 15);
    size_t rows, width = s.r.info->output_width;
    float *got = encode(&rows, &s, (ridge_encoder_options){.chunk = 12, .overlap = 4}, 1,
                        &(ridge_encoder_input){.text = &text}, 1);
    float *first = run_plainly(&s, 0, 10), *second = run_plainly(&s, 6, 15);
    assert_int_equal(rows, 15);
    rig_assert_same(&s.r, got, first + width, 8, "in the first chunk");
    rig_assert_same(&s.r, got + 8 * width, second + 3 * width, 7, "in the second");
    free(got);
    free(first);
    free(second);
    subject_close(&s);
}

static void a_chunk_carries_on_an_entity(void **state)
{
    (void)state;
    subject s = subject_open("BertForTokenClassification",
                             "{\"id2label\": {\"0\": \"B-X\", \"1\": \"I-X\"}, \"label2id\": null}");
    subject swapped = subject_open("BertForTokenClassification",
                                   "{\"id2label\": {\"0\": \"I-X\", \"1\": \"B-X\"}, \"label2id\": null}");
    /* The weights are the same, so one of the two says B-X at each edge. */
    for (size_t inside = 0; inside < 2; inside++) {
        ridge_tokens text = part(&s, 0, 20);
        size_t rows;
        float *got = encode(&rows, inside ? &s : &swapped, (ridge_encoder_options){.chunk = 6}, 1,
                            &(ridge_encoder_input){.text = &text}, 1);
        for (size_t edge = 4; edge < rows; edge += 4)
            assert_int_equal(ridge_argmax(got + 2 * edge, 2), inside);
        free(got);
    }
    subject_close(&s);
    subject_close(&swapped);
}

static void pool(float out[2], const ridge_model_info *info, ridge_chunk_pooling pooling, size_t chunks)
{
    static const float rows[][2] = {{1, -1}, {-7, 9}, {3, 2}};
    ridge_chunk_tally tally = {info, pooling, .sums = (double[2]){0}, .votes = (double[2]){0}};
    for (size_t i = 0; i < chunks; i++)
        ridge_chunk_tally_add(&tally, out, rows[i], 1);
    ridge_chunk_tally_finish(&tally, out);
    if (pooling == RIDGE_CHUNKS_VOTE && chunks > 1)
        ridge_label_scores(out, info);
}

static void chunks_vote(void **state)
{
    (void)state;
    const ridge_model_info single = {.output_width = 2}, multi = {.output_width = 2, .multi_label = true};
    float row[2];
    pool(row, &single, RIDGE_CHUNKS_MAX, 3);
    assert_true(row[0] == 3 && row[1] == 9);
    pool(row, &single, RIDGE_CHUNKS_VOTE, 1);
    assert_true(row[0] == 1 && row[1] == -1);
    pool(row, &single, RIDGE_CHUNKS_VOTE, 2);
    assert_true(row[1] > 0.5 && row[1] < 0.501);
    pool(row, &single, RIDGE_CHUNKS_VOTE, 3);
    assert_near(row[0], 2.0 / 3, 1e-3);
    pool(row, &multi, RIDGE_CHUNKS_VOTE, 3);
    assert_near(row[0], 2.0 / 3, 1e-3);
    assert_near(row[1], 2.0 / 3, 1e-3);
}

static void what_does_not_fit_is_refused(void **state)
{
    (void)state;
    subject s = subject_open("BertModel", NULL);
    const struct {
        ridge_encoder_options options;
        size_t text, pair;
        const char *words;
    } cases[] = {
        {{0}, 511, 0, "513 tokens are past the model's context of 512; cut it into pieces with --chunk"},
        {{.chunk = 513}, 1, 0, "--chunk 513 is past"},
        {{.chunk = 2}, 1, 0, "no room"},
        {{.chunk = 8, .overlap = 6}, 1, 0, "no room"},
        {{.chunk = 8, .overlap = 1}, 20, 4, "shorter text"},
        {{.chunk = 8, .pooling = RIDGE_CHUNKS_VOTE}, 1, 0, "needs labels"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++) {
        ridge_tokens text = part(&s, 0, cases[i].text), pair = part(&s, 0, cases[i].pair);
        ridge_encoder_options options = cases[i].options;
        options.version = RIDGE_API_VERSION;
        ridge_encoder_input input = {&text, pair.count ? &pair : NULL};
        assert_fails(ridge_encoder_check(s.r.info, s.tokenizer, &options, &input, &err), RIDGE_INVALID,
                     cases[i].words);
    }
    subject_close(&s);
}

static ridge_status read_style(ridge_embedding_style *out, const char *folder, const char *third,
                               const char *pooling, ridge_error *err)
{
    test_write_text(folder, "modules.json",
                    test_string("[{\"type\": \"sentence_transformers.models.Transformer\"},"
                                "{\"type\": \"sentence_transformers.models.Pooling\", \"path\": \"p\"},"
                                "{\"type\": \"sentence_transformers.models.%s\"}]",
                                third));
    test_write_text(folder, "p/config.json", pooling);
    ridge_source *source;
    RIDGE_TRY(ridge_source_open(&source, folder, &(ridge_source_options){.version = RIDGE_API_VERSION}, err));
    ridge_status status = ridge_source_embedding(out, source, err);
    ridge_source_free(source);
    return status;
}

static void the_pooling_config_is_followed_or_refused(void **state)
{
    (void)state;
    const char *folder = tiny_write(&(tiny_options){.architecture = "BertModel"});
    const char *cls = "{\"pooling_mode_cls_token\": true, \"pooling_mode_mean_tokens\": false}";
    const char *two = "{\"pooling_mode_cls_token\": true, \"pooling_mode_mean_tokens\": true}";
    ridge_embedding_style style = {0};
    assert_ok(read_style(&style, folder, "Normalize", cls, &err));
    assert_true(style.pooling == RIDGE_TOKENS_FIRST && style.normalize);
    assert_ok(read_style(&style, folder, "Normalize", "{\"pooling_mode\": \"max\"}", &err));
    assert_int_equal(style.pooling, RIDGE_TOKENS_MAX);
    assert_fails(read_style(&style, folder, "Dense", cls, &err), RIDGE_UNSUPPORTED, "module Dense");
    assert_fails(read_style(&style, folder, "Normalize", two, &err), RIDGE_UNSUPPORTED, "exactly one");
    assert_fails(read_style(&style, folder, "Normalize", "{", &err), RIDGE_INVALID, "p/config.json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(batches_and_workers_change_no_bit, "BertForSequenceClassification"),
        cmocka_unit_test_prestate(batches_and_workers_change_no_bit, "BertForTokenClassification"),
        cmocka_unit_test_prestate(batches_and_workers_change_no_bit, "ModernBertModel"),
        cmocka_unit_test(a_long_input_is_the_weighted_mean_of_its_chunks),
        cmocka_unit_test(an_overlap_is_split_in_the_middle),
        cmocka_unit_test(a_chunk_carries_on_an_entity),
        cmocka_unit_test(chunks_vote),
        cmocka_unit_test(what_does_not_fit_is_refused),
        cmocka_unit_test(the_pooling_config_is_followed_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
