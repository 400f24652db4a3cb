/* The inside of a corpus: what a named one is made of, and how files become rows. */
#ifndef RIDGE_TASKS_CORPUS_SOURCE_H
#define RIDGE_TASKS_CORPUS_SOURCE_H

#include "harness/tasks/corpus.h"
#include "harness/tasks/dataset.h"
#include "harness/tasks/text.h"

/* A file that has been read, and is to be added to a corpus. */
typedef struct {
    corpus *into;
    task_notes *notes;
    const task_options *options;
    corpus_form form;
    const dataset *data; /* NULL for one's own file */
    const char *path;    /* owned by the corpus */
    const char *bytes;
    size_t size;
} corpus_file;

typedef ridge_status corpus_parser(const corpus_file *file, ridge_error *err);

typedef struct {
    const char *name;
    const dataset *files;
    size_t n_files;
    corpus_parser *parse;
} corpus_split;

typedef struct corpus_source {
    const char *credit;
    const char *const *classes; /* then NULL. A label in a file is one of them, or its position. */
    const char *group_by;       /* what its groups are, or NULL */
    bool repeats;               /* some texts of the other splits are also in the training split */
    corpus_split splits[3];     /* the first is scored by default */
} corpus_source;

/* A table, whose columns are found by the file's options; a text on each line; and CoNLL. */
corpus_parser corpus_parse_table, corpus_parse_lines, corpus_parse_conll;

/* The same as a table, with a column that gives each row's origin. */
ridge_status corpus_parse_translations(const corpus_file *file, const char *origin_column, ridge_error *err);

/* Copies the row and its strings. Its path is the file's, and so is its group unless it has one. */
ridge_status corpus_add(const corpus_file *file, corpus_row row, ridge_error *err);

/* A copy that lasts as long as the corpus, or NULL. Equal texts share one. */
const char *corpus_keep(corpus *texts, const char *text);

#endif
