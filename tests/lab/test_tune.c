/* The search, on made-up machines; and the file, through the program. */
#include "harness/lab/tune.h"
#include "tests/lab/rows.h"
#include "tests/models/tiny.h"

typedef double machine_model(const ridge_tuning *tuning, size_t tokens);

typedef struct {
    machine_model *seconds;
    size_t duels;
    size_t lucky; /* the duel, counted from 1, that B wins whatever it is */
} made_up;

static ridge_status made_up_duel(duel_outcome *out, void *user, const ridge_tuning sides[2],
                                 const kernel_shape *shape, ridge_error *err)
{
    (void)err;
    made_up *machine = user;
    double ratio = machine->seconds(&sides[SIDE_A], shape->m) / machine->seconds(&sides[SIDE_B], shape->m);
    ratio = ++machine->duels == machine->lucky ? 2 : ratio;
    *out = (duel_outcome){.speedup = {ratio, ratio, ratio},
                          .verdict = ratio > 1   ? DUEL_FASTER
                                     : ratio < 1 ? DUEL_SLOWER
                                                 : DUEL_SAME};
    return RIDGE_OK;
}

static ridge_tuning search_on(machine_model *seconds, size_t lucky)
{
    static kernel_shapes shapes = {.count = 2};
    shapes.items[0] = shape_of_gemm(1, 64, 64);
    shapes.items[1] = shape_of_gemm(128, 64, 64);
    made_up machine = {.seconds = seconds, .lucky = lucky};
    tune_search search = {.duel = made_up_duel, .user = &machine, .shapes = &shapes, .threads = 2};
    const ridge_tuning defaults = {.block_bytes = 1000, .tasks_a_thread = 12, .many_from = 5, .streams = 4};
    assert_ok(tune_variant(&search, ridge_variant_at(0), &err));
    assert_ok(tune_sizes(&search, &defaults, &err));
    return search.choice;
}

/* Likes the other variant, blocks of 2,000 bytes, 2 streams, and the many-token path from 3 tokens. */
static double particular(const ridge_tuning *t, size_t tokens)
{
    double factor = t->variant ? 0.9 : 1;
    if (tokens >= (t->many_from ? t->many_from : 5))
        return factor * (t->block_bytes == 2000 ? 2.5 : 2.8);
    return factor * (double)tokens * (t->streams == 2 ? 0.95 : 1);
}

/* The other variant is faster for one token and slower for many; any block size gains 2%. */
static double indifferent(const ridge_tuning *t, size_t tokens)
{
    return (!t->variant ? 1 : tokens == 1 ? 0.5 : 1.1) * (t->block_bytes ? 0.98 : 1);
}

static void the_search_finds_what_a_machine_likes(void **state)
{
    (void)state;
    ridge_tuning t = search_on(particular, 0);
    assert_true(t.preferred && t.variant == ridge_variant_at(0));
    assert_true(t.block_bytes == 2000 && t.tasks_a_thread == 0 && t.streams == 2 && t.many_from == 3);
}

static void trades_small_gains_and_luck_change_nothing(void **state)
{
    (void)state;
    for (size_t lucky = 0; lucky < 12; lucky++) {
        ridge_tuning t = search_on(indifferent, lucky);
        assert_false(t.variant || t.block_bytes || t.tasks_a_thread || t.streams || t.many_from);
    }
}

static const char *config, *path;
static json_t *saved, *tuned;

#define WITH_CONFIG(...) program_run(ARGS(__VA_ARGS__), (redirection){.config = config})

static int tune_once(void **state)
{
    (void)state;
    config = test_folder();
    tuned =
        parse_json(program_output(WITH_CONFIG("kernels", "tune", "--filter", "gemm_q8_0_scalar", "--shape",
                                              "1x64x64", "-r", "6", "-t", "1", "--json", "-")));
    path = result_get_text(json_object_get(tuned, "tuning"), "file");
    saved = parse_json(test_read(path, NULL));
    return 0;
}

static int release(void **state)
{
    (void)state;
    json_decref(saved);
    json_decref(tuned);
    return 0;
}

/* Writes what tune saved, with a choice of the variant that takes q4_0 on every CPU, and one member replaced.
 */
static void edit_file(const char *key, json_t *value)
{
    json_t *root = json_deep_copy(saved);
    json_object_set_new(root, "choices",
                        json_pack("[{ss sb si si si si}]", "variant", "gemm_q4_0_scalar", "preferred", 1,
                                  "block_bytes", 4096, "tasks_a_thread", 0, "many_from", 0, "streams", 0));
    json_t *choice = json_array_get(json_object_get(root, "choices"), 0);
    if (key)
        json_object_set_new(json_object_get(choice, key) ? choice : root, key, value);
    assert_int_equal(json_dump_file(root, path, 0), 0);
    json_decref(root);
}

static void tune_saves_under_the_config_folder(void **state)
{
    (void)state;
    expect_contains(path, test_string("%s/ridgepoint/tuning/", config));
    assert_near(result_get_number(saved, "format_version"), 1, 0);
    assert_true(json_equal(json_object_get(saved, "choices"),
                           json_object_get(json_object_get(tuned, "tuning"), "choices")));
    row_where(tuned, "tuned", "format", "q8_0");
}

static void later_runs_use_it_and_say_so(void **state)
{
    (void)state;
    edit_file(NULL, NULL);
    const char *model = tiny_write(NULL);
    const char *out = program_output(
        WITH_CONFIG("bench", model, "-q", "q4_0", "-p", "2", "-n", "0", "-r", "1", "-t", "1", "--json", "-"));
    json_t *result = parse_json(out);
    assert_string_equal(result_get_text(json_object_get(result, "tuning"), "file"), path);
    char *cases = json_dumps(json_object_get(result, "cases"), 0);
    expect_contains(cases, "gemm_q4_0_scalar");
    free(cases);
    json_decref(result);

    const char *untuned = program_output(RIDGE("kernels", "list"));
    assert_string_equal(program_output(WITH_CONFIG("kernels", "list", "--no-tuning")), untuned);
}

static void expect_ignored(const char *why)
{
    outcome run = WITH_CONFIG("kernels", "list", "--json", "-");
    json_t *result = parse_json(program_output(run));
    expect_contains(run.err, test_string("the tuning is ignored: %s %s", path, why));
    assert_null(json_object_get(result, "tuning"));
    json_decref(result);
}

static void a_damaged_or_foreign_file_is_ignored(void **state)
{
    (void)state;
    edit_file("format_version", json_integer(2));
    expect_ignored("has format version 2");
    edit_file("cpu", json_string("another"));
    expect_ignored("is for another CPU");
    edit_file("build", json_string("another"));
    expect_ignored("is for another build");
    edit_file("variant", json_string("gemm_none"));
    expect_ignored("is damaged, in choice 1");
    edit_file("streams", json_integer(-1));
    expect_ignored("is damaged, in choice 1");
    test_write_text(config, path + strlen(config) + 1, "{\"format_version\": 1, \"cho");
    expect_ignored("is damaged");
}

/* The scalar variant sums in another order than a tuned default. */
static void other_rounding_is_left_out_and_other_choices_are_kept(void **state)
{
    (void)state;
    edit_file(NULL, NULL);
    json_t *result = parse_json(program_output(
        WITH_CONFIG("kernels", "tune", "--filter", "rowwise_f32_scalar", "-r", "6", "--json", "-")));
    const json_t *row = row_where(result, "tuned", "kind", "rowwise");
    bool is_default = strcmp(result_get_text(row, "baseline"), "rowwise_f32_scalar") == 0;
    assert_int_equal(json_array_size(json_object_get(row, "rounds_differently")), !is_default);
    assert_near(result_get_number(row, "candidates"), 0, 0);
    expect_contains(test_read(path, NULL), "gemm_q4_0_scalar");
    json_decref(result);

    result = parse_json(program_output(WITH_CONFIG("kernels", "tune", "--filter", "rowwise_f32_scalar", "-r",
                                                   "6", "--any-rounding", "--json", "-")));
    assert_near(result_get_number(row_where(result, "tuned", "kind", "rowwise"), "candidates"), !is_default,
                0);
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_what_a_machine_likes),
        cmocka_unit_test(trades_small_gains_and_luck_change_nothing),
        cmocka_unit_test(tune_saves_under_the_config_folder),
        cmocka_unit_test(later_runs_use_it_and_say_so),
        cmocka_unit_test(a_damaged_or_foreign_file_is_ignored),
        cmocka_unit_test(other_rounding_is_left_out_and_other_choices_are_kept),
    };
    return test_exit_status(cmocka_run_group_tests(tests, tune_once, release));
}
