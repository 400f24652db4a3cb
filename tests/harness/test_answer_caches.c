#include "models/encode/cache_store.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <ridge/encoder.h>

#include <string.h>

#define MOST 200
#define LONG ((size_t)500)

static struct ridge_token_span spans[LONG];

typedef struct {
    ridge_ctx *contexts[2];
    ridge_source *source;
    ridge_model *model;
    ridge_tokenizer *tokenizer;
    const char *folder;
} rig;

typedef struct {
    char hits[MOST + 1]; /* '.', 'e' for exact or 's' for similar */
    float values[MOST][2];
} replies;

static int open_rig(void **state)
{
    static rig r;
    r.folder = tiny_write(&(tiny_options){.architecture = "BertForSequenceClassification"});
    ridge_recipe recipe;
    assert_ok(ridge_recipe_parse(&recipe, "int8+emb=int4", &err));
    for (size_t i = 0; i < 2; i++)
        assert_ok(ridge_ctx_create(&r.contexts[i],
                                   &(ridge_ctx_options){.version = RIDGE_API_VERSION, .threads = 1}, &err));
    assert_ok(
        ridge_source_open(&r.source, r.folder, &(ridge_source_options){.version = RIDGE_API_VERSION}, &err));
    assert_ok(ridge_model_load(&r.model, r.contexts[0], r.source, &recipe, NULL, &err));
    assert_ok(ridge_tokenizer_open(&r.tokenizer, r.folder, NULL, &err));
    *state = &r;
    return 0;
}

static int close_rig(void **state)
{
    rig *r = *state;
    ridge_tokenizer_free(r->tokenizer);
    ridge_model_free(r->model);
    ridge_source_free(r->source);
    ridge_ctx_free(r->contexts[0]);
    ridge_ctx_free(r->contexts[1]);
    return 0;
}

static ridge_encoder *open_encoder(const rig *r, ridge_reuse_options reuse, size_t workers, size_t batch)
{
    ridge_encoder *encoder;
    ridge_encoder_options options = {.version = RIDGE_API_VERSION, .batch = batch, .reuse = reuse};
    assert_ok(ridge_encoder_create(&encoder, r->contexts, workers, r->model, r->tokenizer, &options, &err));
    return encoder;
}

/* Inputs end with a space, and a '|' makes a pair of one. Each letter is a token. It frees the encoder. */
static replies ask(ridge_encoder *encoder, const char *script, size_t at_once)
{
    int32_t ids[8 * MOST];
    ridge_tokens texts[MOST][2];
    ridge_encoder_input inputs[MOST];
    ridge_encoder_answer answers[MOST];
    size_t count = 0;
    for (size_t at = 0, side = 0, length; script[at]; at += length + 1) {
        length = strcspn(script + at, "| ");
        for (size_t i = at; i < at + length; i++)
            ids[i] = script[i] - 'a' + 10;
        texts[count][side] = (ridge_tokens){.ids = ids + at, .spans = spans, .count = length};
        inputs[count] = (ridge_encoder_input){&texts[count][0], side ? &texts[count][1] : NULL};
        side = script[at + length] == '|';
        count += !side;
    }
    replies got = {0};
    for (size_t first = 0; first < count; first += at_once) {
        size_t n = ridge_min(at_once, count - first);
        assert_ok(ridge_encode(encoder, answers, inputs + first, n, &err));
        for (size_t i = 0; i < n; i++) {
            got.hits[first + i] = ".es"[answers[i].hit];
            memcpy(got.values[first + i], answers[i].values, sizeof *got.values);
            answers[i].values[0] = -1; /* as a caller may */
        }
    }
    ridge_encoder_free(encoder);
    return got;
}

static replies ask_each(const rig *r, ridge_reuse_options reuse, const char *script)
{
    return ask(open_encoder(r, reuse, 1, 1), script, 1);
}

static void exact_hits_change_nothing(void **state)
{
    const char *script = "abc cba abc ab|c a|bc abc| ab|c   ";
    replies plain = ask_each(*state, (ridge_reuse_options){0}, script);
    replies cached = ask_each(*state, (ridge_reuse_options){.exact_bytes = 10000}, script);
    assert_string_equal(plain.hits, ".........");
    assert_string_equal(cached.hits, "..e...e.e");
    assert_memory_equal(plain.values, cached.values, sizeof plain.values);
}

static void similar_hits_borrow_the_nearest_answer(void **state)
{
    /* The letters' embeddings are nearly orthogonal, so one more in nine gives a similarity of about 0.94. */
    const char *script = "abcdefghi ihgfedcba abcdefghij xyz ab|xy ba|yx ab|pq xy|ab   ";
    replies strict =
        ask_each(*state, (ridge_reuse_options){.similar_bytes = 10000, .similarity = 0.98}, script);
    assert_string_equal(strict.hits, ".s...s....");
    assert_memory_equal(strict.values[1], strict.values[0], sizeof *strict.values);
    assert_memory_not_equal(strict.values[2], strict.values[0], sizeof *strict.values);

    ridge_reuse_options loose = {.exact_bytes = 10000, .similar_bytes = 10000, .similarity = 0.85};
    assert_string_equal(ask_each(*state, loose, script).hits, ".ss..s...e");
    loose.similarity = 0.5;
    replies two = ask_each(*state, loose, "abcdef abcxyz abcdez abcxyf ");
    assert_string_equal(two.hits, "..ss");
    assert_memory_equal(two.values[2], two.values[0], 2 * sizeof *two.values);
}

/* Their cosine is above 0.98, since both have about as much of each letter. */
static void long_texts_are_not_alike_for_their_length(void **state)
{
    char script[3 * LONG + 4] = "";
    for (uint32_t i = 0, draw = 1; i < 3 * (LONG + 1); i++, draw = draw * 1664525 + 1013904223)
        script[i] = (char)(i % (LONG + 1) == LONG ? ' ' : 'a' + (draw >> 29));
    memcpy(script + 2 * (LONG + 1), script, LONG - 5);
    assert_string_equal(ask_each(*state, (ridge_reuse_options){.similar_bytes = 10000}, script).hits, "..s");
}

static void hits_do_not_depend_on_calls_batches_or_workers(void **state)
{
    char script[4 * MOST + 1] = "";
    for (uint32_t i = 0, draw = 1; i < 4 * MOST; i++, draw = draw * 1664525 + 1013904223)
        script[i] = (char)(i % 4 == 3 ? ' ' : "abcd"[draw >> 30]);
    ridge_reuse_options small = {.exact_bytes = 900, .similar_bytes = 1200};
    replies alone = ask_each(*state, small, script);
    assert_non_null(strchr(alone.hits, 'e'));
    assert_non_null(strchr(alone.hits, 's'));
    assert_non_null(strchr(alone.hits + MOST - 10, '.')); /* which only eviction explains */
    const size_t ways[][3] = {{1, 0, MOST}, {2, 3, 7}, {2, 1, 64}};
    for (size_t i = 0; i < RIDGE_COUNT(ways); i++) {
        replies together = ask(open_encoder(*state, small, ways[i][0], ways[i][1]), script, ways[i][2]);
        assert_string_equal(together.hits, alone.hits);
        assert_memory_equal(together.values, alone.values, sizeof alone.values);
    }
}

static void nothing_outlives_a_failure_or_being_forgotten(void **state)
{
    ridge_encoder *encoder = open_encoder(*state, (ridge_reuse_options){10000, 10000, 0}, 1, 0);
    ridge_tokens good = {.ids = (int32_t[]){10}, .spans = spans, .count = 1},
                 bad = {.ids = (int32_t[]){1 << 30}, .spans = spans, .count = 1};
    ridge_encoder_input inputs[] = {{&good, NULL}, {&bad, NULL}};
    ridge_encoder_answer answers[2];
    assert_fails(ridge_encode(encoder, answers, inputs, 2, &err), RIDGE_INVALID, "vocabulary");
    assert_ok(ridge_encode(encoder, answers, inputs, 1, &err));
    assert_int_equal(answers[0].hit, RIDGE_HIT_NONE);
    ridge_encoder_forget(encoder);
    assert_string_equal(ask(encoder, "a a ", 2).hits, ".e");
}

static void a_store_tells_keys_of_one_hash_apart_and_evicts_the_least_used(void **state)
{
    (void)state;
    ridge_store store;
    ridge_stored *entries[4], *huge;
    assert_ok(ridge_store_init(&store, 3 * (sizeof(ridge_stored) + 8) + 20, &err));
    assert_int_equal(store.n_buckets, 1); /* so every key collides */
    for (int32_t key = 0; key < 4; key++) {
        assert_ok(ridge_store_add(&entries[key], &store, &key, sizeof key, 1, &err));
        ridge_store_touch(&store, entries[0]);
        assert_true(store.bytes <= store.most_bytes);
    }
    assert_ok(ridge_store_add(&huge, &store, "key", 3, 1000, &err));
    assert_null(huge);
    for (int32_t key = 0; key < 4; key++)
        assert_ptr_equal(ridge_store_find(&store, &key, sizeof key), key == 1 ? NULL : entries[key]);
    assert_null(ridge_store_find(&store, &(int32_t){0}, 2));
    ridge_store_release(&store);
}

static void run_marks_what_it_reused(void **state)
{
    const char *model = ((rig *)*state)->folder;
    const char *lines = test_write_text(test_folder(), "lines", "a b c\nx y\na b c\nc b a\n");
    outcome plain = RIDGE("run", model, "--file", lines);
    assert_null(strstr(program_output(plain), "reused"));
    assert_null(strstr(plain.err, "reused"));
    outcome run = RIDGE("run", model, "--file", lines, "--reuse-exact", "1", "--reuse-similar", "1");
    expect_contains(program_output(run), "\"reused\": \"exact\"}\n{");
    expect_contains(run.out, "\"reused\": \"similar\"}\n");
    expect_contains(run.err, "reused: 2 of 4 answers (50.0%): 1 exact, 1 similar");
}

static size_t count_in(const char *text, const char *words)
{
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* With a head that tells texts apart, and so low a similarity that the first answer is given to them all. */
static void eval_counts_the_answers_that_changed(void **state)
{
    (void)state;
    const char *lines = "", *table = "text,label\n";
    for (int letter = 'a'; letter <= 'z'; letter++) {
        lines = test_string("%sa b c %c\n", lines, letter);
        table = test_string("%sa b c %c,%d\n", table, letter, letter % 2);
    }
    const char *folder = test_folder(), *model = NULL, *answers = "";
    lines = test_write_text(folder, "lines", lines);
    table = test_write_text(folder, "table.csv", table);
    size_t positive = 0;
    for (uint64_t seed = 0; positive == 0 || positive == 26; seed++) {
        assert_true(seed < 20);
        model = tiny_write(&(tiny_options){.architecture = "ModernBertForSequenceClassification",
                                           .seed = seed,
                                           .config = "{\"classifier_pooling\": \"mean\"}"});
        answers = program_output(RIDGE("run", model, "--file", lines));
        positive = count_in(answers, "\"label\": \"POSITIVE");
    }
    size_t changed = strstr(answers, "{\"label\": \"POSITIVE") == answers ? 26 - positive : positive;
    json_t *result =
        parse_json(program_output(RIDGE("eval", model, "-q", "f32", "--task", "classify", "--data", table,
                                        "--reuse-similar", "1", "--similarity", "0.3", "--json", "-")));
    assert_near(row_value(result, 0, "reuse_hit_rate"), 25.0 / 26, 1e-9);
    assert_near(row_value(result, 0, "reuse_changed_rate"), (double)changed / 26, 1e-9);
    assert_near(row_value(result, 0, "flipped"), (double)changed, 0);
    json_decref(result);
}

static void repetitions_do_not_warm_a_cache(void **state)
{
    const char *table = test_write_text(test_folder(), "table.csv", "text,label\na,0\nb,1\na,0\nc,1\n");
    json_t *result = parse_json(
        program_output(RIDGE("bench", ((rig *)*state)->folder, "-q", "f32", "-p", "0", "-r", "2", "-t", "1",
                             "--task", "classify", "--data", table, "--reuse-exact", "1", "--json", "-")));
    assert_int_equal(json_integer_value(json_object_get(find_row(result, 0, "task_items_s"), "chunks")), 3);
    assert_near(row_value(result, 0, "reuse_exact_rate"), 0.25, 0);
    assert_near(row_value(result, 0, "reuse_changed_rate"), 0, 0);
    json_decref(result);
}

static void refuses_what_cannot_be_reused(void **state)
{
    const char *model = ((rig *)*state)->folder;
    const char *tagger = tiny_write(&(tiny_options){.architecture = "BertForTokenClassification"});
    program_expect_error(RIDGE("run", tagger, "--prompt", "a", "--reuse-similar", "1"), 2, "a tagger cannot");
    program_expect_error(RIDGE("run", model, "--prompt", "a", "--similarity", "0.9"), 2,
                         "needs --reuse-similar");
    program_expect_error(RIDGE("run", tiny_write(NULL), "--prompt", "a", "--reuse-exact", "1"), 2,
                         "is a decoder");
    program_expect_error(RIDGE("bench", model, "--reuse-exact", "1"), 2, "texts of a --task");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_hits_change_nothing),
        cmocka_unit_test(similar_hits_borrow_the_nearest_answer),
        cmocka_unit_test(long_texts_are_not_alike_for_their_length),
        cmocka_unit_test(hits_do_not_depend_on_calls_batches_or_workers),
        cmocka_unit_test(nothing_outlives_a_failure_or_being_forgotten),
        cmocka_unit_test(a_store_tells_keys_of_one_hash_apart_and_evicts_the_least_used),
        cmocka_unit_test(run_marks_what_it_reused),
        cmocka_unit_test(eval_counts_the_answers_that_changed),
        cmocka_unit_test(repetitions_do_not_warm_a_cache),
        cmocka_unit_test(refuses_what_cannot_be_reused),
    };
    return test_exit_status(cmocka_run_group_tests(tests, open_rig, close_rig));
}
