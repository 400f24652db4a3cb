#include "harness/report/table.h"

#include "harness/report/result.h"
#include "kernels/core/common.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

#define GAP 2

void table_cell(text_table *table, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    assert(table->n_columns > 0);
    size_t *width = &table->columns[json_array_size(table->cells) % table->n_columns].width;
    *width = ridge_max(*width, terminal_width(text));
    json_array_append_new(table->cells, json_pack("[oi]", result_text(text), STYLE_PLAIN));
}

void table_style(text_table *table, text_style style)
{
    json_t *cell = json_array_get(table->cells, json_array_size(table->cells) - 1);
    json_integer_set(json_array_get(cell, 1), style);
}

void table_column(text_table *table, const char *group, const char *heading, table_align align)
{
    assert(table->n_columns < TABLE_MAX_COLUMNS && json_array_size(table->cells) == table->n_columns);
    if (!table->cells)
        table->cells = json_array();
    table->columns[table->n_columns].group = group ? group : "";
    table->columns[table->n_columns++].align = align;
    table_cell(table, "%s", heading);
    table_style(table, STYLE_HEADING);
}

/* Spaces are owed rather than written, so that no line ends with any. */
static void write_padded(FILE *stream, size_t *owed, text_style style, const char *text, size_t after)
{
    if (*text) {
        fprintf(stream, "%*s", (int)*owed, "");
        terminal_write(stream, style, text);
        *owed = 0;
    }
    *owed += after + GAP;
}

/* Prints each group's name, then a rule to the end of its columns, which it widens if need be. */
static void print_groups(FILE *stream, text_table *table)
{
    size_t owed = 0;
    bool any = false;
    for (size_t first = 0, end = 0; first < table->n_columns; first = end) {
        const char *group = table->columns[first].group;
        size_t span = 0;
        for (; end < table->n_columns && strcmp(table->columns[end].group, group) == 0; end++)
            span += table->columns[end].width + (end > first ? GAP : 0);
        size_t width = terminal_width(group);
        if (width > span)
            table->columns[first].width += width - span;
        write_padded(stream, &owed, STYLE_HEADING, group, *group ? 0 : span);
        for (size_t at = width; *group && at < span; at++)
            fputc(at == width ? ' ' : '-', stream);
        any = any || *group;
    }
    if (any)
        fputc('\n', stream);
}

void table_print(FILE *stream, text_table *table)
{
    terminal_clear_progress();
    print_groups(stream, table);
    size_t owed = 0;
    for (size_t i = 0; i < json_array_size(table->cells); i++) {
        const json_t *cell = json_array_get(table->cells, i);
        const char *text = json_string_value(json_array_get(cell, 0));
        size_t column = i % table->n_columns;
        size_t spare = table->columns[column].width - terminal_width(text);
        bool right = table->columns[column].align == ALIGN_RIGHT;
        owed += right ? spare : 0;
        write_padded(stream, &owed, (text_style)json_integer_value(json_array_get(cell, 1)), text,
                     right ? 0 : spare);
        if (column + 1 == table->n_columns) {
            fputc('\n', stream);
            owed = 0;
        }
    }
    json_decref(table->cells);
    *table = (text_table){0};
}
