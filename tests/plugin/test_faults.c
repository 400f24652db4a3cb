/* `ridge kernels check` catches each deliberate fault, for the right reason, and passes the faultless twins.
 */
#include "harness/lab/check.h"
#include "harness/report/result.h"
#include "tests/harness/program.h"

#include <ridge/plugin.h>

static const json_t *row_of(const json_t *result, const char *variant)
{
    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(result_get_text(json_array_get(rows, i), "variant"), variant) == 0)
            return json_array_get(rows, i);
    test_fail("%s has no row", variant);
}

/* Each verdict is a name, and words of its failure or NULL if it passes. They are all the rows there are. */
static void expect_verdicts(outcome run, const char *const verdicts[][2], size_t count)
{
    assert_int_equal(run.status, 1);
    json_t *result = parse_json(run.out);
    assert_int_equal(json_array_size(json_object_get(result, "rows")), count);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = row_of(result, verdicts[i][0]);
        assert_string_equal(result_get_text(row, "verdict"), verdicts[i][1] ? "FAILED" : "passed");
        if (verdicts[i][1]) {
            expect_contains(result_get_text(row, "failure"), verdicts[i][1]);
            expect_contains(run.err, result_get_text(row, "failure"));
        }
    }
    json_decref(result);
}

static void every_faulty_variant_is_caught(void **state)
{
    (void)state;
    static const char *const verdicts[][2] = {
        {"wrong_tail", "not within"},
        {"wrong_saturates", "not within"},
        {"wrong_off_by_one", "not within"},
        {"wrong_writes_past", "at byte 64, outside the 64 bytes of the sums"},
        {"wrong_reads_past", "at byte 4, outside the 4 bytes of the input"},
        {"wrong_paths_differ", "not the same bits"},
        {"wrong_leaks_key", "not within"},
        {"wrong_attends_past", "bytes of the outputs"},
        {"wrong_ties", "byte 4 is 0xfa, not 0xf9"},
        {"wrong_writes_before", "byte -1 was written"},
        {"wrong_rowwise", "["},
        {"wrong_crashes", "crashed: Illegal instruction"},
        {"wrong_exits", "exited with status 0"},
        {"right_floats", NULL},
        {"right_integers", NULL},
        {"right_attention", NULL},
        {"right_quantizer", NULL},
    };
    const char *plugin = PLUGINS "faulty.so";
    outcome run = RIDGE("kernels", "check", "--plugin", plugin, "--filter", "^(right|wrong)_", "--seed", "7",
                        "--json", "-");
    expect_verdicts(run, verdicts, RIDGE_COUNT(verdicts));
    expect_contains(run.err, "wrong_saturates of plug-in faulty is wrong on q8_0, 1x15x64, constant values, "
                             "with --seed 7: [0, 0] is ");
}

static void a_hang_is_named_and_the_rest_are_checked(void **state)
{
    (void)state;
    static const char *const verdicts[][2] = {{"wrong_hangs", "hung: no answer in 1 s"},
                                              {"wrong_exits", "exited"}};
    const char *plugin = PLUGINS "hanging.so";
    expect_verdicts(RIDGE("kernels", "check", "--plugin", plugin, "--filter", "_hangs|_exits",
                          "--check-timeout", "1", "--json", "-"),
                    verdicts, RIDGE_COUNT(verdicts));
}

static void a_faulty_format_is_blamed_and_not_the_generic_variant(void **state)
{
    (void)state;
    static const char *const verdicts[][2] = {
        {"format_boasts", "not within"},
        {"format_overruns", "outside the 2 bytes of a stored row"},
        {"format_needs_zeros", "quantized over other bytes"},
        {"format_clips", "not within"},
        {"format_f24", NULL},
        {"format_f24_odd", NULL},
        {"dequant_any_scalar", NULL},
    };
    const char *faulty = PLUGINS "faulty_formats.so", *right = PLUGINS "formats.so";
    expect_verdicts(RIDGE("kernels", "check", "--plugin", faulty, "--plugin", right, "--filter",
                          "dequant_any_scalar", "--json", "-"),
                    verdicts, RIDGE_COUNT(verdicts));
}

static const ridge_rowwise_kernel *scalar(void)
{
    return (const ridge_rowwise_kernel *)ridge_variant_find("rowwise_f32_scalar");
}

/* Within the tolerance, but a token's result would depend on its batch. */
static void finish_with_other_tail(ridge_mat y, const float *sums, size_t stride, const float *bias,
                                   ridge_epilogue epilogue)
{
    scalar()->finish(y, sums, stride, bias, epilogue);
    if (y.cols % 8)
        y.data[y.cols - 1] = nextafterf(y.data[y.cols - 1], 0);
}

static void norm_that_clears_first(float *y, const float *x, size_t width, const ridge_norm *norm,
                                   bool centre)
{
    memset(y, 0, width * sizeof *y);
    scalar()->norm(y, x, width, norm, centre);
}

static void subtle_rowwise_faults_are_caught(void **state)
{
    (void)state;
    ridge_rowwise_kernel tail = *scalar(), clears = *scalar();
    tail.finish = finish_with_other_tail;
    clears.norm = norm_that_clears_first;
    check_verdict verdict;
    assert_ok(check_run(&verdict, &(check_request){.variant = &tail.variant}, &err));
    expect_contains(verdict.failure, "but column 0 is");
    assert_ok(check_run(&verdict, &(check_request){.variant = &clears.variant}, &err));
    expect_contains(verdict.failure, "in place");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_faulty_variant_is_caught),
        cmocka_unit_test(a_hang_is_named_and_the_rest_are_checked),
        cmocka_unit_test(a_faulty_format_is_blamed_and_not_the_generic_variant),
        cmocka_unit_test(subtle_rowwise_faults_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
