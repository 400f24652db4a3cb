/* The named data sets, and published encoders on them. The scores are those of Transformers with seqeval and
 * SciPy: see tests/reference/encoder_tasks.py. */
#include "harness/tasks/corpus.h"
#include "tests/support/support.h"
#include "tests/tasks/loaded.h"

#include <string.h>

static void data_sets_have_their_published_sizes(void **state)
{
    (void)state;
    static const struct {
        const char *name, *split, *subset;
        size_t rows, groups, labels, repeats;
    } sets[] = {
        {"afrisenti", "train", NULL, 37384, 7, 3, 0},    {"afrisenti", "test", NULL, 19785, 7, 3, 927},
        {"afrisenti", "test", "swa", 748, 1, 3, 1},      {"umsab", "train", NULL, 14712, 0, 3, 0},
        {"umsab", "val", NULL, 2592, 8, 3, 0},           {"umsab", "test", NULL, 6960, 8, 3, 2},
        {"sib200", "train", NULL, 8412, 12, 7, 0},       {"sib200", "test", NULL, 2448, 12, 7, 0},
        {"movie-reviews", "train", NULL, 1600, 0, 2, 0}, {"movie-reviews", "test", NULL, 400, 0, 2, 0},
        {"sst2", "train", NULL, 6920, 0, 2, 0},          {"sst2", "dev", NULL, 872, 0, 2, 0},
    };
    test_data_file("afrisenti/amh/test.tsv");
    for (size_t i = 0; i < RIDGE_COUNT(sets); i++) {
        task_options options = {.name = sets[i].name, .split = sets[i].split, .subset = sets[i].subset};
        corpus texts;
        size_t repeats = 0;
        assert_ok(corpus_read(&texts, &(task_notes){0}, &options, CORPUS_LABELLED, &err));
        if (strcmp(texts.split, "train") != 0)
            assert_ok(corpus_count_repeats(&repeats, &texts, &options, &err));
        assert_int_equal(texts.count, sets[i].rows);
        assert_int_equal(texts.groups.count, sets[i].groups);
        assert_int_equal(texts.labels.count, sets[i].labels);
        assert_int_equal(repeats, sets[i].repeats);
        corpus_release(&texts);
    }
}

static double headline(const char *name, task_options options, size_t available)
{
    test_data_file("stsb/stsb-en-test.csv");
    loaded_model model = loaded_open(name, NULL, 2);
    options.model = model.subject;
    quality_task *task;
    task_scores scores;
    assert_ok(task_open(&task, &options, &err));
    assert_int_equal(task_get_info(task)->available, available);
    assert_ok(task_score(&scores, NULL, task, model.runners, 1, NULL, &err));
    task_free(task);
    loaded_close(&model);
    return scores.metrics[0].score.value;
}

static void bert_on_wikigold(void **state)
{
    (void)state;
    assert_near(headline("dslim/bert-base-NER", (task_options){.name = "wikigold", .limit = 40}, 1696),
                0.556149733, 1e-9);
}

static void minilm_on_stsb(void **state)
{
    (void)state;
    task_options options = {.name = "stsb", .limit = 100};
    assert_near(headline("sentence-transformers/all-MiniLM-L6-v2", options, 1379), 0.933630535, 1e-6);
    assert_near(headline("cross-encoder/ms-marco-MiniLM-L6-v2", options, 1379), 0.902179475, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_sets_have_their_published_sizes),
        cmocka_unit_test(bert_on_wikigold),
        cmocka_unit_test(minilm_on_stsb),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
