/* Whole tasks on tiny models, against the same protocols written out plainly. */
#include "tests/models/tiny.h"
#include "tests/support/support.h"
#include "tests/tasks/loaded.h"

#include <ridge/session.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

#define PROSE RIDGE_SOURCE_DIR "/harness/tasks/samples/prose.txt"
#define REVIEWS RIDGE_SOURCE_DIR "/harness/tasks/samples/reviews-model-labelled.tsv"
#define CLASSIFIER "DistilBertForSequenceClassification"

static loaded_model open_tiny(const char *architecture, const char *config, const char *recipe)
{
    return loaded_open(tiny_write(&(tiny_options){.architecture = architecture, .config = config}), recipe,
                       2);
}

static const char *write_data(const char *text)
{
    return test_write_text(test_folder(), "my data", text);
}

static quality_task *open_task(task_options options)
{
    quality_task *task;
    assert_ok(task_open(&task, &options, &err));
    return task;
}

static void refuse(task_options options, ridge_status status, const char *words)
{
    quality_task *task;
    assert_fails(task_open(&task, &options, &err), status, words);
    assert_null(task);
}

typedef struct {
    double loss[2], divergence, agreement;
} chunk_means;

static chunk_means score_plainly(const loaded_model *model, const int32_t *ids)
{
    static float logits[2][512][TINY_DECODER_VOCAB];
    for (size_t m = 0; m < 2; m++)
        run_alone(logits[m][0], &model->runners[m], ids, 512, 512);
    chunk_means means = {0};
    for (size_t target = 257; target < 512; target++) {
        double p[TINY_DECODER_VOCAB], q[TINY_DECODER_VOCAB];
        means.agreement += (log_softmax(p, logits[0][target - 1], TINY_DECODER_VOCAB) ==
                            log_softmax(q, logits[1][target - 1], TINY_DECODER_VOCAB)) /
                           255.0;
        means.loss[0] -= p[ids[target]] / 255;
        means.loss[1] -= q[ids[target]] / 255;
        for (size_t i = 0; i < TINY_DECODER_VOCAB; i++)
            means.divergence += exp(p[i]) * (p[i] - q[i]) / 255;
    }
    return means;
}

/* bos overwrites each chunk's first token, unless it is negative. */
static void check_perplexity(const char *folder, int32_t bos)
{
    loaded_model model = loaded_open(folder, "q4_0", 2);
    size_t size;
    const char *text = test_read(PROSE, &size);
    ridge_tokens tokens = tokenize(&model, text, size - 1);
    if (bos >= 0) {
        assert_int_equal(tokens.ids[0], bos);
        tokens.ids[512] = bos;
    }
    chunk_means a = score_plainly(&model, tokens.ids), b = score_plainly(&model, tokens.ids + 512);

    quality_task *task =
        open_task((task_options){.name = "perplexity", .model = model.subject, .data = PROSE, .limit = 2});
    assert_int_equal(task_get_info(task)->available, tokens.count / 512);
    task_scores scores[2];
    assert_ok(task_score(scores, NULL, task, model.runners, 2, model.runners, &err));
    assert_true(scores[0].n_metrics == 1 && !scores[0].metrics[0].has_delta);

    /* The standard error of the mean of two is half their distance, and Student's t is 12.706. */
    const task_metric *got = metric_of(&scores[1], "perplexity");
    double base = (a.loss[0] + b.loss[0]) / 2, loss = (a.loss[1] + b.loss[1]) / 2;
    double half = 12.7062047 * fabs(a.loss[1] - b.loss[1]) / 2;
    double paired_half = 12.7062047 * fabs((a.loss[1] - a.loss[0]) - (b.loss[1] - b.loss[0])) / 2;
    assert_int_equal(got->n, 510);
    assert_near(log(scores[0].metrics[0].score.value), base, 1e-7);
    assert_near(log(got->score.value), loss, 1e-7);
    assert_near(log(got->score.low), loss - half, 1e-6);
    assert_near(log(got->score.high), loss + half, 1e-6);
    assert_near(log(exp(base) + got->delta.value), loss, 1e-7);
    assert_near(log(exp(base) + got->delta.low), loss - paired_half, 1e-6);
    assert_near(log(exp(base) + got->delta.high), loss + paired_half, 1e-6);
    assert_true(a.divergence > 1e-5);
    assert_near(metric_of(&scores[1], "kl_divergence")->score.value, (a.divergence + b.divergence) / 2, 1e-7);
    assert_near(metric_of(&scores[1], "top1_agreement")->score.value, (a.agreement + b.agreement) / 2, 1e-12);
    task_free(task);
    ridge_tokens_release(&tokens);
    loaded_close(&model);
}

static void perplexity_follows_the_protocol(void **state)
{
    (void)state;
    check_perplexity(tiny_write(NULL), -1);
}

/* WordPiece puts [CLS] first, which serves as a BOS. */
static const char *write_decoder_with_bos(void)
{
    const char *folder = tiny_write(NULL);
    assert_int_equal(remove(test_string("%s/tokenizer.json", folder)), 0);
    tiny_write_wordpiece(folder);
    return folder;
}

static void bos_starts_every_chunk(void **state)
{
    (void)state;
    check_perplexity(write_decoder_with_bos(), 2);
}

static void count_op(void *user, const ridge_op *op)
{
    (void)op;
    ++*(size_t *)user;
}

static void keep_done(void *user, const char *what, uint64_t done, uint64_t total)
{
    (void)what;
    assert_true(done >= *(uint64_t *)user && done <= total);
    *(uint64_t *)user = done;
}

static void the_reference_runs_once(void **state)
{
    (void)state;
    const char *folder = tiny_write(NULL);
    loaded_model model = loaded_open(folder, NULL, 2), twin = loaded_open(folder, NULL, 1);
    uint64_t done = 0;
    ridge_progress progress = {.update = keep_done, .user = &done};
    quality_task *task = open_task((task_options){
        .name = "perplexity", .model = model.subject, .data = PROSE, .limit = 2, .progress = &progress});
    size_t ops = 0, twin_ops = 0;
    ridge_ctx_observe(model.ctx, &(ridge_observer){.begin = count_op, .user = &ops});
    ridge_ctx_observe(twin.ctx, &(ridge_observer){.begin = count_op, .user = &twin_ops});
    task_scores scores[2], reference;
    task_runner candidates[] = {twin.runners[0], model.runners[0]};
    assert_ok(task_score(scores, &reference, task, candidates, 2, model.runners, &err));
    assert_true(ops > 0 && ops == twin_ops && done == 2);
    assert_true(scores[1].n_metrics == 1 && reference.n_metrics == 1);
    assert_true(scores[0].metrics[0].score.value == reference.metrics[0].score.value);
    assert_true(metric_of(&scores[0], "kl_divergence")->score.high == 0);
    estimate agreement = metric_of(&scores[0], "top1_agreement")->score;
    assert_true(agreement.value == 1 && agreement.low < 1 && agreement.high == 1);

    done = 0;
    assert_ok(task_score(scores, NULL, task, candidates, 2, NULL, &err));
    assert_true(scores[0].n_metrics == 1 && scores[1].n_metrics == 1 && !scores[1].metrics[0].has_delta);
    task_free(task);
    loaded_close(&model);
    loaded_close(&twin);
}

static void short_contexts_and_texts_are_told(void **state)
{
    (void)state;
    loaded_model model = open_tiny(NULL, "{\"max_position_embeddings\": 8}", NULL);
    task_options options = {.name = "perplexity", .model = model.subject, .data = write_data("1234567\n")};
    refuse(options, RIDGE_INVALID, "my data has 7 tokens, and perplexity needs a chunk of 8");
    options.data = write_data("1234567\n\n");
    quality_task *task = open_task(options);
    const task_info *info = task_get_info(task);
    assert_int_equal(info->n_notes, 2);
    assert_non_null(strstr(info->notes[0], "chunks have 8 tokens"));
    assert_non_null(strstr(info->notes[1], "one chunk gives no interval"));
    task_scores scores;
    assert_ok(task_score(&scores, NULL, task, model.runners, 1, NULL, &err));
    assert_true(scores.metrics[0].n == 3 && isnan(scores.metrics[0].score.low));
    task_free(task);
    loaded_close(&model);
}

/* Labels the sample's sentences with what the model says of each alone, but gets the first three wrong. */
static const char *label_by_model(const loaded_model *model)
{
    const char *table = "text\tlabel\n", *line = strchr(test_read(REVIEWS, NULL), '\n') + 1;
    size_t said[3] = {0};
    for (size_t i = 0; *line; i++, line = strchr(line, '\n') + 1) {
        size_t length = strcspn(line, "\t"), best = 0;
        ridge_tokens tokens = tokenize(model, line, length);
        float logits[3];
        run_alone(logits, model->runners, tokens.ids, tokens.count, 1);
        ridge_tokens_release(&tokens);
        for (size_t label = 1; label < 3; label++)
            best = logits[label] > logits[best] ? label : best;
        said[best]++;
        table = test_string("%s%.*s\t%zu\n", table, (int)length, line, (best + (i < 3)) % 3);
    }
    assert_true(said[0] < 75 && said[1] < 75 && said[2] < 75); /* or a mix-up of items would not show */
    return write_data(table);
}

static void batches_decide_as_single_items_do(void **state)
{
    (void)state;
    loaded_model model =
        open_tiny(CLASSIFIER, "{\"id2label\": {\"0\": \"a\", \"1\": \"b\", \"2\": \"c\"}}", NULL);
    task_options options = {.name = "classify", .model = model.subject, .data = label_by_model(&model)};
    task_scores scores;
    for (options.limit = 10; options.limit <= 100; options.limit += 90) {
        quality_task *task = open_task(options);
        const task_info *info = task_get_info(task);
        assert_true(info->used == ridge_min(options.limit, 80) && info->available == 80);
        assert_string_equal(info->notes[0], "labels that are numbers were read as 0 = a, 1 = b, 2 = c");
        assert_ok(task_score(&scores, NULL, task, model.runners, 1, NULL, &err));
        assert_near(metric_of(&scores, "accuracy")->score.value, 1 - 3 / (double)info->used, 1e-12);
        task_free(task);
    }
    loaded_close(&model);
}

/* The same weights with their labels' names exchanged disagree on every item. */
static void another_reference_is_matched_by_label_name(void **state)
{
    (void)state;
    loaded_model model = open_tiny(CLASSIFIER, NULL, NULL);
    loaded_model other =
        open_tiny(CLASSIFIER, "{\"id2label\": {\"0\": \"positive\", \"1\": \"negative\"}}", NULL);
    quality_task *task = open_task((task_options){
        .name = "classify", .model = model.subject, .reference = other.subject, .data = REVIEWS});
    task_scores scores, reference;
    assert_ok(task_score(&scores, &reference, task, model.runners, 1, other.runners, &err));
    assert_near(metric_of(&scores, "flipped")->score.value, 80, 0);
    assert_near(metric_of(&scores, "accuracy")->score.value,
                1 - metric_of(&reference, "accuracy")->score.value, 1e-12);
    task_free(task);
    loaded_close(&model);
    loaded_close(&other);
}

static void misuse_is_refused_on_opening(void **state)
{
    (void)state;
    loaded_model decoder = open_tiny(NULL, NULL, NULL),
                 other = loaded_open(write_decoder_with_bos(), NULL, 1);
    task_subject model = decoder.subject;
    refuse((task_options){.name = "mmlu", .model = model}, RIDGE_NOT_FOUND, "wikitext2, sst2, afrisenti");
    refuse((task_options){.name = "piqa", .model = model, .window = 8}, RIDGE_INVALID, "takes no --protocol");
    refuse((task_options){.name = "perplexity", .model = model}, RIDGE_INVALID, "needs --data");
    refuse((task_options){.name = "wikitext2", .model = model, .data = PROSE}, RIDGE_INVALID,
           "go with perplexity");
    task_options options = {.name = "perplexity", .model = model, .data = "no such file"};
    refuse(options, RIDGE_NOT_FOUND, "no such file");
    options.data = PROSE;
    options.reference = other.subject;
    refuse(options, RIDGE_INVALID, "another vocabulary");

    ridge_model_info info = *model.info;
    options = (task_options){.name = "perplexity", .model = {model.name, &info}, .data = PROSE};
    info.vocab = 100;
    refuse(options, RIDGE_INVALID, "only 100 embeddings");
    info.random_weights = true;
    refuse(options, RIDGE_INVALID, "random weights");
    loaded_close(&decoder);
    loaded_close(&other);
}

static void bad_items_are_refused_on_opening(void **state)
{
    (void)state;
    loaded_model model = open_tiny(CLASSIFIER, "{\"max_position_embeddings\": 5}", NULL);
    ridge_model_info info = *model.subject.info;
    task_options options = {.name = "classify", .model = {model.subject.name, &info}};
    options.data = write_data("text,label\na b c,1\n\na b c d,0\n");
    refuse(options, RIDGE_INVALID, "my data, line 4: 6 tokens are past");
    options.data = write_data("text,label\na,Positive\nb,neutral\n");
    refuse(options, RIDGE_INVALID,
           "line 3: unknown label 'neutral'; the model's are 0 = NEGATIVE, 1 = POSITIVE");
    options.data = write_data("a,1\nb,0\n");
    options.text_column = "1";
    options.label_column = "2";
    refuse(options, RIDGE_INVALID, "line 1: the header holds a label; pass --no-header");
    options.reference = model.subject;
    info.labels = (const char *[]){"ham", "spam"};
    refuse(options, RIDGE_INVALID, "has other labels");
    info.multi_label = true;
    refuse(options, RIDGE_UNSUPPORTED, "one label for each text");
    loaded_close(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perplexity_follows_the_protocol),
        cmocka_unit_test(bos_starts_every_chunk),
        cmocka_unit_test(the_reference_runs_once),
        cmocka_unit_test(short_contexts_and_texts_are_told),
        cmocka_unit_test(batches_decide_as_single_items_do),
        cmocka_unit_test(another_reference_is_matched_by_label_name),
        cmocka_unit_test(misuse_is_refused_on_opening),
        cmocka_unit_test(bad_items_are_refused_on_opening),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
