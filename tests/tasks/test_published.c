/* Real checkpoints on the public data sets, against figures from other tools. */
#include "harness/tasks/likelihood.h"
#include "tests/support/support.h"
#include "tests/tasks/loaded.h"

#include <math.h>
#include <stdlib.h>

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

static quality_task *open_task(const loaded_model *model, task_options options)
{
    quality_task *task;
    options.model = model->subject;
    assert_ok(task_open(&task, &options, &err));
    return task;
}

/* The state of these tasks starts with the model's questions. */
static task_scores check_losses(const loaded_model *model, const char *name, const double *losses,
                                size_t count)
{
    quality_task *task = open_task(model, (task_options){.name = name, .limit = 4});
    const question_set *set = task->state;
    likelihood *got;
    assert_int_equal(set->n_continuations, count);
    assert_ok(likelihoods_measure(&got, &(task_run){.task = task, .runner = model->runners[0], .turns = 1},
                                  set, &err));
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        assert_near(got[i].loss, losses[i], 1e-3);
        worst = fmax(worst, fabs(got[i].loss - losses[i]));
    }
    print_message("%s: log-likelihoods are within %.5f\n", name, worst);
    task_scores scores;
    assert_ok(task_score(&scores, NULL, task, model->runners, 1, NULL, &err));
    free(got);
    task_free(task);
    return scores;
}

/* From tests/reference/likelihoods.py, with lm-eval 0.4.13. */
static void smollm2_as_in_lm_eval_and_transformers(void **state)
{
    (void)state;
    static const double words[] = {3.1698, 7.1334, 0.3563, 0.5840};
    static const double solutions[] = {104.6989, 107.9701, 40.0951, 62.6430,
                                       50.6179,  71.7024,  49.0615, 45.7760};
    test_data_file("lambada/lambada_test.jsonl");
    test_data_file("piqa/valid.jsonl");
    test_data_file("wikitext-2-raw/wiki.test.raw");
    loaded_model model = loaded_open("HuggingFaceTB/SmolLM2-135M-Instruct", NULL, 2);

    task_scores scores = check_losses(&model, "lambada", words, RIDGE_COUNT(words));
    assert_near(metric_of(&scores, "accuracy")->score.value, 0.5, 0);
    assert_near(log(metric_of(&scores, "perplexity")->score.value),
                (words[0] + words[1] + words[2] + words[3]) / 4, 1e-3);
    scores = check_losses(&model, "piqa", solutions, RIDGE_COUNT(solutions));
    assert_near(metric_of(&scores, "accuracy")->score.value, 0.5, 0);

    quality_task *task = open_task(
        &model,
        (task_options){.name = "wikitext2", .protocol = "strided", .window = 96, .stride = 32, .limit = 3});
    assert_int_equal(task_get_info(task)->tokens, 304978);
    assert_ok(task_score(&scores, NULL, task, model.runners, 1, NULL, &err));
    assert_near(scores.metrics[0].score.value, 24.5738, 1e-3);
    task_free(task);
    loaded_close(&model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distilbert_on_sst2),
        cmocka_unit_test(smollm2_on_wikitext2),
        cmocka_unit_test(smollm2_as_in_lm_eval_and_transformers),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
