/* A text table with aligned columns. Add the columns, then the cells, row after row. */
#ifndef RIDGE_REPORT_TABLE_H
#define RIDGE_REPORT_TABLE_H

#include "harness/report/terminal.h"

#include <jansson.h>

#define TABLE_MAX_COLUMNS 32

typedef enum {
    ALIGN_LEFT,
    ALIGN_RIGHT,
} table_align;

/* Start from a zeroed struct. */
typedef struct {
    struct {
        const char *group;
        table_align align;
        size_t width;
    } columns[TABLE_MAX_COLUMNS];
    size_t n_columns;
    json_t *cells; /* [text, style] pairs, the headings first */
} text_table;

/* Neighbouring columns of the same group share a heading above their own. group is borrowed, or NULL. */
void table_column(text_table *table, const char *group, const char *heading, table_align align);

__attribute__((format(printf, 2, 3))) void table_cell(text_table *table, const char *format, ...);

/* Sets the style of the last cell. */
void table_style(text_table *table, text_style style);

/* Prints the table, releases it and leaves it zeroed. */
void table_print(FILE *stream, text_table *table);

#endif
