/* CoNLL files: a word on each line, first, with its tag last, and a blank line after each sentence. A
 * sentence becomes a row whose text is its words and whose label is its tags, each with a space between. */
#include "harness/tasks/corpus_source.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

typedef struct {
    const corpus_file *file;
    char *words, *tags; /* of the sentence so far; each has room for the whole file */
    size_t words_length, tags_length, line;
    size_t articles;
    size_t fields, fields_line; /* on the first line that has a word */
} conll_reader;

static void append(char *to, size_t *length, const char *field)
{
    *length += (size_t)sprintf(to + *length, "%s%s", *length ? " " : "", field);
}

static ridge_status end_sentence(conll_reader *reader, ridge_error *err)
{
    if (!reader->words_length)
        return RIDGE_OK;
    reader->words_length = reader->tags_length = 0;
    char article[32];
    snprintf(article, sizeof article, "%zu", reader->articles);
    corpus_row row = {.text = reader->words, .label = reader->tags, .origin = article, .line = reader->line};
    return corpus_add(reader->file, row, err);
}

static ridge_status read_line(conll_reader *reader, char *chars, size_t line, ridge_error *err)
{
    if (!reader->words_length && strncmp(chars, "# ", 2) == 0 && strstr(chars, " = "))
        return RIDGE_OK; /* a comment, as in CoNLL-U */
    char *rest;
    const char *word = strtok_r(chars, BLANKS, &rest), *tag = NULL;
    if (!word || strcmp(word, "-DOCSTART-") == 0) {
        RIDGE_TRY(end_sentence(reader, err));
        reader->articles += word != NULL;
        return RIDGE_OK;
    }
    size_t fields = 1;
    for (const char *field; (field = strtok_r(NULL, BLANKS, &rest)); fields++)
        tag = field;
    if (!tag)
        return ridge_fail(err, RIDGE_INVALID,
                          "%s, line %zu: '%.*s' is not a word and its tag, with a space or a tab between",
                          reader->file->path, line, text_excerpt(word), word);
    if (!reader->fields) {
        reader->fields = fields;
        reader->fields_line = line;
    }
    if (fields != reader->fields)
        return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: %zu fields, where line %zu has %zu",
                          reader->file->path, line, fields, reader->fields_line, reader->fields);
    if (!reader->words_length)
        reader->line = line;
    append(reader->words, &reader->words_length, word);
    append(reader->tags, &reader->tags_length, tag);
    return RIDGE_OK;
}

static ridge_status read_sentences(const corpus_file *file, const data_text *text, ridge_error *err)
{
    conll_reader reader = {.file = file, .words = malloc(text->length + 1), .tags = malloc(text->length + 1)};
    ridge_status status = reader.words && reader.tags ? RIDGE_OK : ridge_out_of_memory(err);
    char *rest = text->chars;
    for (size_t line = 1; rest && status == RIDGE_OK; line++)
        status = read_line(&reader, strsep(&rest, "\n"), line, err);
    if (status == RIDGE_OK)
        status = end_sentence(&reader, err);
    for (size_t i = 0; reader.articles < CORPUS_FEWEST_ORIGINS && i < file->into->count; i++)
        file->into->rows[i].origin = NULL;
    free(reader.words);
    free(reader.tags);
    return status;
}

ridge_status corpus_parse_conll(const corpus_file *file, ridge_error *err)
{
    data_text text;
    ridge_status status =
        text_decode(&text, file->notes, file->bytes, file->size, file->path, file->options->encoding, err);
    if (status == RIDGE_OK)
        status = read_sentences(file, &text, err);
    free(text.chars);
    return status;
}
