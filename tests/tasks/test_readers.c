#include "harness/tasks/columns.h"
#include "harness/tasks/labels.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *bytes;
    const char *expected; /* the rows as <text|label>, or words of the error */
    const char *note;     /* words of the first note, if one is expected */
    const char *path, *text, *label, *encoding;
    bool no_header;
    size_t size;
} reading;

static ridge_status read_rows(const char **rows, task_notes *notes, const reading *file, ridge_error *err)
{
    static const char *const text_names[] = {"text", "sentence", NULL}, *const label_names[] = {"label",
                                                                                                NULL};
    data_column columns[] = {{.role = "text", .choice = file->text, .names = text_names},
                             {.role = "label", .choice = file->label, .names = label_names}};
    data_text text;
    data_table table = {0};
    size_t first = 0;
    ridge_status status =
        text_decode(&text, notes, file->bytes, file->size ? file->size : strlen(file->bytes),
                    file->path ? file->path : "data", file->encoding, err);
    if (status == RIDGE_OK)
        status = data_table_read(&table, notes, &text, err);
    if (status == RIDGE_OK)
        status = columns_find(columns, 2, &first, notes, &table, file->no_header, err);
    *rows = "";
    for (size_t row = first; status == RIDGE_OK && row < table.n_rows; row++)
        *rows = test_string("%s<%s|%s>", *rows, data_table_cell(&table, row, columns[0].index),
                            data_table_cell(&table, row, columns[1].index));
    data_table_release(&table);
    free(text.chars);
    return status;
}

static void check_readings(const reading *files, size_t count)
{
    for (const reading *file = files; file < files + count; file++) {
        const char *rows;
        task_notes notes = {0};
        assert_ok(read_rows(&rows, &notes, file, &err));
        assert_string_equal(rows, file->expected);
        if (file->note ? !strstr(notes.lines[0], file->note) : notes.count > 0)
            test_fail("the note for %s is '%s'", file->bytes, notes.lines[0]);
    }
}

#define CLEAN "<a, b|1><caf\u00e9|0>"

static void ordinary_files_read_as_clean_ones(void **state)
{
    (void)state;
    static const reading files[] = {
        {"text\tlabel\na, b\t1\ncaf\u00e9\t0\n", .expected = CLEAN},
        {"text,label\n\"a, b\",1\ncaf\u00e9,0", .expected = CLEAN},
        {"text;label\ra, b;1\rcaf\u00e9;0\r", .expected = CLEAN},
        {"text|label\na, b|1\ncaf\u00e9|0\n", .expected = CLEAN},
        {"\ufeff\"text\",\"label\"\r\n\"a, b\",\"1\"\r\n\"caf\u00e9\",\"0\"\r\n", .expected = CLEAN},
        {" Label \t SENTENCE\n\n 1\u00a0 \t a, b \n  \n\t\n0\tcaf\u00e9\n\n", .expected = CLEAN},
        {",text,score,label,\n0,\"a, b\",,1,\n1,caf\u00e9,2,0,\n,,,,\n", .expected = CLEAN},
        {"text;p;label\na, b;0,5;1\ncaf\u00e9;1,25;0\n", .expected = CLEAN},
        {"Reviews, 2024\n\ntext\tlabel\na, b\t1\ncaf\u00e9\t0\n", .expected = CLEAN,
         .note = "header is on line 3"},
        {"text\tlabel\na, b\t1\ncaf\xe9\t0\n", .expected = CLEAN, .note = "Windows-1252"},
        {"text\tlabel\na, b\t1\ncaf\x8e\t0\n", .expected = CLEAN, .encoding = "macintosh"},
        {"\xff\xfe\xe9\0\t\0\x31\0\r\0\n\0", .expected = "<\u00e9|1>", .size = 12, .no_header = true},
        {"\xfe\xff\0\xe9\0\t\0\x31", .expected = "<\u00e9|1>", .size = 8, .no_header = true},
        {"{\"text\":\"a, b\",\"label\":1}\r\n\n{\"label\":0.0,\"id\":[1],\"text\":\"caf\\u00e9\"}",
         .expected = CLEAN},
        {"{\"Text\":\"a\",\"label\":true,\"id\":123456789012345678901234567890}\n", .expected = "<a|true>"},
        {"{a}\t1\n", .expected = "<{a}|1>", .path = "data.TSV", .no_header = true},
    };
    check_readings(files, RIDGE_COUNT(files));
}

static void quotes_never_swallow_rows(void **state)
{
    (void)state;
    static const reading files[] = {
        {"text\tlabel\n\"open\t1\nnext\t0\n", .expected = "<\"open|1><next|0>"},
        {"text\tlabel\n\"open\t1\nnext\t0\nclose\"\t1\n", .expected = "<\"open|1><next|0><close\"|1>"},
        {"label\ttext\n1\t\"open\n0\tclose\"\n", .expected = "<\"open|1><close\"|0>"},
        {"text\tlabel\n\"Good\" it is not\t0\na 5\" disc\t1\n",
         .expected = "<\"Good\" it is not|0><a 5\" disc|1>"},
        {"text,label\n\"open,1\n\"a, \"\"b\"\"\",0\n", .expected = "<\"open|1><a, \"b\"|0>"},
        {"text\tlabel\n\"a\tb\"\t1\n", .expected = "<a\tb|1>"},
        {"text\tlabel\n\"a\r\n\r\nb\"\t1\nc\t0\n", .expected = "<a\n\nb|1><c|0>",
         .note = "1 of the rows, first at line 2"},
        {"text,label\nc,0\n\"a, b\nc\",1\n", .expected = "<c|0><a, b\nc|1>", .note = "first at line 3"},
    };
    check_readings(files, RIDGE_COUNT(files));
}

static void options_choose_columns(void **state)
{
    (void)state;
    static const reading files[] = {
        {"text,body,gold\na,b,1\n", .expected = "<b|1>", .text = "BODY", .label = "gold"},
        {"text,sentence,label\na,b,1\n", .expected = "<b|1>", .text = "2"},
        {"7,1,a\n8,0,b\n", .expected = "<a|1><b|0>", .text = "3", .label = "2", .no_header = true},
        {"{\"q\":\"a\",\"y\":\"no\"}\n", .expected = "<a|no>", .text = "q", .label = "y"},
    };
    check_readings(files, RIDGE_COUNT(files));
}

static void bad_files_name_the_cause(void **state)
{
    (void)state;
    static const reading files[] = {
        {"", .expected = "data is empty"},
        {"\ufeff \r\n", .expected = "data is empty"},
        {"\"\"\n", .expected = "no rows of data"},
        {"text,label\n", .expected = "no rows of data"},
        {"PK\3\4", .expected = "workbook"},
        {"text,label\na\0,1\n", .expected = "line 2: a NUL", .size = 16},
        {"text,label\n\u00e9,1\n\xff,0\n", .expected = "line 3: not valid UTF-8"},
        {"text,label\na,1\n", .expected = "unknown --encoding 'runes'", .encoding = "runes"},
        {"good,1\nbad,0\n", .expected = "among 'good', '1'; name it with --text-column, or pass --no-header"},
        {"text,sentence,label\na,b,1\n",
         .expected = "'text', 'sentence' could be the text; choose with --text-column"},
        {"text,label\na,1\n", .expected = "no column 'gold' for --label-column", .label = "gold"},
        {"text,label\na,1\n", .expected = "no column '3' for --label-column", .label = "3"},
        {"text,label\na,1\n", .expected = "cannot be both", .label = "1"},
        {"7,a,1\n", .expected = "give --text-column a number", .no_header = true},
        {"label,text\n0,\"a\nb\"\n1,good, very\n", .expected = "line 4: 3 fields, where line 1 has 2"},
        {"label,text,\n1,good, very\n", .expected = "line 2: 3 fields"},
        {"label,text,note\n0,a,\n1,good, very,\n", .expected = "line 3: 4 fields"},
        {"text,label\na,1\nb\n", .expected = "line 3: the label is missing"},
        {"text,label\n,1\n", .expected = "line 2: the text is missing"},
        {"{\"text\":\"a\",\"label\":1}\n\n{\"text\":\"b\"}\n", .expected = "line 3: the label is missing"},
        {"{\"text\":\"a\",\"label\":[1,2]}\n", .expected = "line 1: the label is an array"},
        {"{\"text\":\"a\",\"label\":1}\n{\"text\":", .expected = "line 2: "},
        {"{\"text\":\"a\",\"label\":1,\"label\":0}\n", .expected = "duplicate"},
        {"{\"text\":\"a\\u0000b\",\"label\":1}\n", .expected = "a NUL is not text"},
        {"[{\"text\":\"a\",\"label\":1}]\n", .expected = "one object", .path = "data.json"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(files); i++) {
        const char *rows;
        task_notes notes = {0};
        assert_fails(read_rows(&rows, &notes, &files[i], &err), RIDGE_INVALID, files[i].expected);
    }
}

static ridge_model_info with_labels(const char *const *labels, size_t count)
{
    return (ridge_model_info){.labels = labels, .output_width = count};
}

static int find(const ridge_model_info *model, const char *text)
{
    uint32_t label;
    return label_find(&label, model, text) == LABEL_UNKNOWN ? -1 : (int)label;
}

static void labels_are_names_or_numbers(void **state)
{
    (void)state;
    ridge_model_info model = with_labels((const char *[]){"N\u00c9GATIF", "Positif"}, 2);
    assert_int_equal(find(&model, "ne\u0301gatif"), 0);
    const char *ones[] = {"POSITIF", "1", "1.0", "1,00", "1E+00", "1.000000000000000000e+00"},
               *unknown[] = {"2", "-1", "0.5", "pos", "1x", "1,000", "1e999"};
    for (size_t i = 0; i < RIDGE_COUNT(ones); i++)
        assert_int_equal(find(&model, ones[i]), 1);
    for (size_t i = 0; i < RIDGE_COUNT(unknown); i++)
        assert_int_equal(find(&model, unknown[i]), -1);

    /* Were 0 a position here, it would be the same label as 1. */
    model = with_labels((const char *[]){"1", "2", "3"}, 3);
    assert_int_equal(find(&model, "1.0"), 0);
    assert_int_equal(find(&model, "0"), -1);
    model = with_labels((const char *[]){"-1", "1"}, 2);
    assert_int_equal(find(&model, "-1"), 0);
    assert_int_equal(find(&model, "1"), 1);
}

static void classes_align_by_name_first(void **state)
{
    (void)state;
    const char *classes[] = {"negative", "positive"};
    uint32_t out[2];
    ridge_model_info model = with_labels((const char *[]){"POSITIVE", "NEUTRAL", "NEGATIVE"}, 3);
    assert_int_equal(labels_align(out, &model, classes, 2), LABEL_BY_NAME);
    assert_true(out[0] == 2 && out[1] == 0);
    char list[64];
    labels_describe(list, sizeof list, &model);
    assert_string_equal(list, "0 = POSITIVE, 1 = NEUTRAL, and 1 more");

    model = with_labels((const char *[]){"LABEL_0", "LABEL_1"}, 2);
    assert_int_equal(labels_align(out, &model, classes, 2), LABEL_BY_POSITION);
    assert_true(out[0] == 0 && out[1] == 1);
    model = with_labels((const char *[]){"ham", "spam"}, 2);
    assert_int_equal(labels_align(out, &model, classes, 2), LABEL_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_files_read_as_clean_ones),
        cmocka_unit_test(quotes_never_swallow_rows),
        cmocka_unit_test(options_choose_columns),
        cmocka_unit_test(bad_files_name_the_cause),
        cmocka_unit_test(labels_are_names_or_numbers),
        cmocka_unit_test(classes_align_by_name_first),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
