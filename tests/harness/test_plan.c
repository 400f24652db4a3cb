/* Defaults, the expansion of lists, and what is done when memory is short. */
#include "harness/cli/command.h"
#include "harness/measure/experiment.h"
#include "harness/report/terminal.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <stdlib.h>

typedef struct {
    run_options options;
    run_result result;
    progress_bar bar;
    run_job job;
    run_plan plan;
} fixture;

static void open_plan_as(fixture *f, const char *const *args, bool timed)
{
    int count = 0;
    while (args[count])
        count++;
    cli_command command = {.name = "bench", .takes_model = true, .options = UINT64_MAX, .lists = UINT64_MAX};
    assert_ok(options_parse(&f->options, &command, count, (char **)args, &err));
    result_init(&f->result, 0, NULL);
    f->job = (run_job){.options = &f->options, .result = &f->result, .progress = progress_bar_init(&f->bar)};
    assert_ok(plan_open(&f->plan, &f->job, timed, &err));
}

static void open_plan(fixture *f, const char *const *args)
{
    open_plan_as(f, args, true);
}

static void close_plan(fixture *f)
{
    plan_close(&f->plan);
    result_release(&f->result);
}

static void expect_shape(const char *const *args, size_t n_prompt, size_t n_gen)
{
    fixture f;
    open_plan(&f, args);
    assert_int_equal(f.plan.cases[0].shape.tokens[PHASE_PREFILL], n_prompt);
    assert_int_equal(f.plan.cases[0].shape.tokens[PHASE_DECODE], n_gen);
    assert_int_equal(f.plan.repetitions, 5);
    close_plan(&f);
}

static void defaults_follow_llama_bench_within_the_context(void **state)
{
    (void)state;
    const char *small = tiny_write(&(tiny_options){.config = "{\"max_position_embeddings\": 200}"});
    expect_shape(ARGS(tiny_write(NULL)), 512, 128);
    expect_shape(ARGS(small), 200, 128);
    expect_shape(ARGS(small, "-d", "0,150"), 50, 50);
    expect_shape(ARGS(tiny_write(&(tiny_options){.architecture = "BertModel"})), 128, 0);
}

static void lists_expand_to_every_combination(void **state)
{
    (void)state;
    fixture f;
    open_plan(&f, ARGS(tiny_write(NULL), "-q", "f32,q8_0", "-p", "1,2,3", "-n", "4,5", "-d", "0,6", "-t",
                       "1,2", "--batch", "1,2"));
    assert_int_equal(f.plan.n_subjects, 2);
    assert_int_equal(f.plan.n_cases, 96);
    json_t *distinct = json_object();
    for (const plan_case *one = f.plan.cases; one < f.plan.cases + f.plan.n_cases; one++) {
        const work_shape *shape = &one->shape;
        const char *key = test_string("%s %zu %zu %zu %zu %zu", one->subject->recipe.name, one->threads,
                                      shape->tokens[0], shape->tokens[1], shape->depth, shape->batch);
        json_object_set_new(distinct, key, json_null());
    }
    assert_int_equal(json_object_size(distinct), 96);
    json_decref(distinct);
    close_plan(&f);
}

static void recipes_that_do_not_fit_together_run_one_after_another(void **state)
{
    (void)state;
    fixture f;
    const char *data =
        test_write_text(test_folder(), "data.csv", "text,label\ngood,POSITIVE\nbad,NEGATIVE\n");
    open_plan(&f, ARGS(tiny_write(&(tiny_options){.architecture = "BertForSequenceClassification"}), "-q",
                       "q8_0,f32", "-p", "0", "-t", "1", "--task", "classify", "--data", data));
    assert_int_equal(plan_group_end(&f.plan, 0), 2);
    f.plan.memory_bytes = plan_bytes(&f.plan, 0, 1);
    assert_int_equal(plan_group_end(&f.plan, 0), 1);

    assert_ok(experiment_run(&f.plan, &err));
    expect_contains(json_string_value(json_array_get(f.result.warnings, 0)), "one after another");
    assert_non_null(json_object_get(find_row(f.result.root, 0, "f1_macro"), "delta"));
    assert_non_null(find_row(f.result.root, 1, "f1_macro"));
    assert_true(f.plan.reference_first);
    close_plan(&f);
}

/* Whether the reference runs first, with that share of the memory that the models need together. */
static bool runs_first(double share, const char *folder)
{
    fixture f;
    const char *data = test_write_text(test_folder(), "text", "A few words are enough for this.");
    open_plan_as(&f,
                 ARGS(tiny_write(NULL), "-q", "q8_0", "-t", "1", "--task", "perplexity", "--data", data,
                      "--window", "8"),
                 false);
    f.plan.memory_bytes = share * plan_bytes(&f.plan, 0, 1);
    assert_int_equal(setenv("TMPDIR", folder, 1), 0);
    assert_ok(experiment_run(&f.plan, &err));
    assert_int_equal(unsetenv("TMPDIR"), 0);
    assert_true(row_value(f.result.root, 0, "kl_divergence") > 0);
    bool first = f.plan.reference_first;
    close_plan(&f);
    return first;
}

static void the_reference_runs_first_if_memory_is_short_and_disk_is_not(void **state)
{
    (void)state;
    assert_false(runs_first(2, test_folder()));
    assert_true(runs_first(0.8, test_folder()));
    assert_false(runs_first(1, test_string("%s/absent", test_folder())));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_follow_llama_bench_within_the_context),
        cmocka_unit_test(lists_expand_to_every_combination),
        cmocka_unit_test(recipes_that_do_not_fit_together_run_one_after_another),
        cmocka_unit_test(the_reference_runs_first_if_memory_is_short_and_disk_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
