/* Real checkpoints on the public data sets, against figures from other tools. */
#include "tests/support/support.h"
#include "tests/tasks/loaded.h"

static void score(task_scores *scores, const char *task_name, size_t limit, const char *name,
                  const char *recipe)
{
    loaded_model model = loaded_open(name, recipe, 2);
    quality_task *task;
    assert_ok(
        task_open(&task, &(task_options){.name = task_name, .model = model.subject, .limit = limit}, &err));
    assert_non_null(task_get_info(task)->credit);
    assert_int_equal(task_get_info(task)->n_notes, 0);
    assert_ok(task_score(scores, NULL, task, model.runners, recipe ? 2 : 1, model.runners, &err));
    task_free(task);
    loaded_close(&model);
}

static void distilbert_on_sst2(void **state)
{
    (void)state;
    test_data_file("sst2/dev.tsv");
    task_scores scores[2];
    score(scores, "sst2", 0, "distilbert/distilbert-base-uncased-finetuned-sst-2-english", "int8+emb=int4");
    const task_metric *accuracy = metric_of(&scores[0], "accuracy"), *f1 = metric_of(&scores[1], "f1_macro");
    print_message("f32: %.0f of %zu; int8+emb=int4: F1 %+.4f [%+.4f, %+.4f], %.0f flipped\n",
                  accuracy->score.value * 872, accuracy->n, f1->delta.value, f1->delta.low, f1->delta.high,
                  metric_of(&scores[1], "flipped")->score.value);
    assert_int_equal(accuracy->n, 872);
    assert_near(accuracy->score.value, 794.0 / 872, 1e-12);
    assert_true(f1->has_delta && f1->delta.value >= -0.005);
}

/* llama-perplexity --chunks 8 gives 19.113. */
static void smollm2_on_wikitext2(void **state)
{
    (void)state;
    test_data_file("wikitext-2-raw/wiki.test.raw");
    task_scores scores;
    score(&scores, "wikitext2", 8, "HuggingFaceTB/SmolLM2-135M-Instruct", NULL);
    const task_metric *perplexity = metric_of(&scores, "perplexity");
    print_message("f32: %.4f [%.2f, %.2f]\n", perplexity->score.value, perplexity->score.low,
                  perplexity->score.high);
    assert_int_equal(perplexity->n, 8 * 255);
    assert_near(perplexity->score.value, 19.113, 0.001 * 19.113);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distilbert_on_sst2),
        cmocka_unit_test(smollm2_on_wikitext2),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
