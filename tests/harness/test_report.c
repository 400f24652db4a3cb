#include "harness/report/summary.h"
#include "harness/report/table.h"
#include "harness/report/text_stream.h"
#include "tests/harness/program.h"

#include <math.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

/* A stream whose text can be looked at. It must stay where it is until capture_end(). */
typedef struct {
    FILE *stream;
    char *text;
    size_t size;
} capture;

static FILE *capture_begin(capture *out)
{
    out->stream = open_memstream(&out->text, &out->size);
    assert_non_null(out->stream);
    return out->stream;
}

static const char *capture_end(capture *from)
{
    fclose(from->stream);
    const char *text = test_string("%s", from->text);
    free(from->text);
    return text;
}

static const char *render(void (*write)(FILE *, const run_result *), const run_result *result)
{
    capture text;
    write(capture_begin(&text), result);
    return capture_end(&text);
}

static void json_is_valid_whatever_it_is_given(void **state)
{
    (void)state;
    run_result result;
    result_init(&result, 2, (char *[]){"bench", "caf\xe9"});
    result_add_samples(&result, NULL, "rate", "tok/s", (double[]){1, 2, 3}, 3);
    result_add_value(&result, NULL, "broken", "", NAN);
    result_add_value(&result, NULL, "large", "bytes", 32121044993.0);
    result_warn(&result, "said %s", "once");
    result_warn(&result, "said once");

    json_t *read = parse_json(render(result_write_json, &result));
    assert_int_equal(json_integer_value(json_object_get(read, "schema")), 1);
    assert_string_equal(json_string_value(json_array_get(json_object_get(read, "command"), 1)), "caf?");
    assert_int_equal(json_array_size(json_object_get(read, "warnings")), 2); /* one is of the wide interval */
    assert_near(result_get_number(find_row(read, -1, "rate"), "high"), 2 + 4.302652729749 / sqrt(3), 1e-9);
    assert_true(json_is_null(json_object_get(find_row(read, -1, "broken"), "value")));
    assert_true(row_value(read, -1, "large") == 32121044993.0);
    json_decref(read);
    result_release(&result);
}

static void csv_quotes_text_and_defuses_formulas(void **state)
{
    (void)state;
    run_result result;
    result_init(&result, 0, NULL);
    result_set_text(result_add_value(&result, NULL, "a", "", -1.5), "model", "=SUM(1,\"2\")");
    result_set_count(result_add_samples(&result, NULL, "b", "@s", (double[]){2, 2}, 2), "n", 3);
    assert_string_equal(render(result_write_csv, &result), "metric,value,unit,low,high,samples,model,n\n"
                                                           "a,-1.5,,,,[],\"'=SUM(1,\"\"2\"\")\",\n"
                                                           "b,2.0,'@s,2.0,2.0,\"[2.0, 2.0]\",,3\n");
    result_release(&result);
}

static void table_aligns_by_columns_not_bytes(void **state)
{
    (void)state;
    text_table table = {0};
    table_column(&table, NULL, "name", ALIGN_LEFT);
    table_column(&table, "Speed", "a", ALIGN_RIGHT);
    table_column(&table, "Speed", "b", ALIGN_LEFT);
    const char *cells[] = {"日本語", "±1", "x", "\033[m", "1234", "wide"};
    for (size_t i = 0; i < RIDGE_COUNT(cells); i++)
        table_cell(&table, "%s", cells[i]);
    capture text;
    table_print(capture_begin(&text), &table);
    assert_string_equal(capture_end(&text), "        Speed ----\n"
                                            "name       a  b\n"
                                            "日本語    ±1  x\n"
                                            "?[m     1234  wide\n");
}

static void streamed_text_is_whole_characters(void **state)
{
    (void)state;
    capture out;
    text_stream text = {.stream = capture_begin(&out)};
    text_stream_write(&text, "a\xf0\x9f", 3);
    fflush(text.stream);
    assert_int_equal(out.size, 1);
    text_stream_write(&text, "\x98\x80\033", 3);
    text_stream_write(&text, "\x80z\xe2\x82z\xff\xc3", 7);
    text_stream_finish(&text);
    assert_string_equal(capture_end(&out), "a😀\033\uFFFDz\uFFFDz\uFFFD\uFFFD");
}

static void a_terminal_gets_only_our_escape_codes(void **state)
{
    (void)state;
    int near, far;
    struct termios raw = {0};
    cfmakeraw(&raw);
    assert_int_equal(openpty(&near, &far, NULL, &raw, NULL), 0);
    FILE *terminal = fdopen(far, "w");
    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    terminal_write(terminal, STYLE_GOOD, "a\033b");
    setenv("NO_COLOR", "1", 1);
    terminal_write(terminal, STYLE_GOOD, "c");
    text_stream_write(&(text_stream){.stream = terminal}, "\033[2J\xc2\x9b\t\n", 8);
    fflush(terminal);

    char seen[64] = "";
    for (size_t at = 0; !strchr(seen, '\n'); at++)
        assert_int_equal(read(near, seen + at, 1), 1);
    assert_string_equal(seen, "\033[32ma?b\033[0mc?[2J?\t\n");
    fclose(terminal);
    close(near);
}

static void add_case(run_result *result, const char *quant, double of_peak, double of_ceiling)
{
    json_t *cases = json_object_get(result->root, "cases");
    json_t *about = json_pack("{ss si}", "quant", quant, "case", (int)json_array_size(cases));
    result_add_value(result, about, "decode_of_peak", "", of_peak);
    result_add_value(result, about, "decode_of_ceiling", "", of_ceiling);
    result_add_value(result, about, "read_gb_s", "GB/s", 40);
    json_array_append_new(cases, about);
}

static void bounds_follow_from_the_shares(void **state)
{
    (void)state;
    run_result result;
    result_init(&result, 0, NULL);
    json_object_set_new(result.root, "cases", json_array());
    add_case(&result, "f32", 0.1, 1.04);
    add_case(&result, "q8_0", 0.2, 0.8);
    assert_string_equal(render(summary_print_bounds, &result),
                        "Decode is bound by memory bandwidth: it uses 80-104% of the read ceiling (40 GB/s), "
                        "and 10-20% of peak arithmetic.\n");
    add_case(&result, "q4_0", 0.7, 0.4);
    add_case(&result, "f16", 0.1, 0.2);
    add_case(&result, "int4", 0.3, 0.46);
    const char *text = render(summary_print_bench, &result);
    expect_contains(text, "bound by memory bandwidth for f32, q8_0:");
    expect_contains(text, "bound by arithmetic for q4_0: it uses 70% of peak");
    expect_contains(text, "far from both roofs for f16:");
    expect_contains(text, "has memory bandwidth as its nearer roof for int4: it uses 46% of the read ceiling "
                          "(40 GB/s), and 30% of peak arithmetic. The rest is overhead or latency.\n");
    expect_contains(text, "(!) 104%");
    result_release(&result);
}

static void the_task_has_its_credit_and_deltas_only_if_there_are_some(void **state)
{
    (void)state;
    run_result result;
    result_init(&result, 0, NULL);
    json_object_set_new(result.root, "cases", json_array());
    json_object_set_new(result.root, "reference", json_pack("{ss}", "quant", "f32"));
    json_object_set_new(result.root, "task",
                        json_pack("{ss si si ss ss}", "name", "t", "used", 2, "available", 3, "unit", "items",
                                  "credit", "Its makers"));
    add_case(&result, "f32", 0.1, 0.8);
    expect_contains(render(summary_print_bench, &result), "2 of 3 items.\nData: Its makers\n");
    result_set_number(json_array_get(result.rows, 0), "delta", 0);
    expect_contains(render(summary_print_bench, &result), "2 of 3 items. Deltas are paired");
    result_release(&result);
}

static void a_rates_interval_stops_at_zero_and_says_why(void **state)
{
    (void)state;
    run_result result;
    result_init(&result, 0, NULL);
    assert_true(result_get_number(result_add_samples(&result, NULL, "gap", "", (double[]){-1, 3}, 2), "low") <
                0);
    assert_int_equal(json_array_size(result.warnings), 0);
    assert_near(
        result_get_number(result_add_samples(&result, NULL, "rate", "", (double[]){10, 14}, 2), "low"), 0, 0);
    expect_contains(json_string_value(json_array_get(result.warnings, 0)), "2 samples are too few");
    result_release(&result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_valid_whatever_it_is_given),
        cmocka_unit_test(csv_quotes_text_and_defuses_formulas),
        cmocka_unit_test(table_aligns_by_columns_not_bytes),
        cmocka_unit_test(streamed_text_is_whole_characters),
        cmocka_unit_test(a_terminal_gets_only_our_escape_codes),
        cmocka_unit_test(bounds_follow_from_the_shares),
        cmocka_unit_test(the_task_has_its_credit_and_deltas_only_if_there_are_some),
        cmocka_unit_test(a_rates_interval_stops_at_zero_and_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
