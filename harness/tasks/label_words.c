#include "harness/tasks/label_words.h"

#include "harness/tasks/labels.h"
#include "harness/tasks/text.h"
#include "kernels/core/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static ridge_status add(label_words *out, const char *name, const char *word, ridge_error *err)
{
    if (!*name || !*word)
        return ridge_fail(err, RIDGE_INVALID, "--label-words has an empty label or word");
    for (size_t i = 0; i < out->count; i++)
        if (text_same_name(out->names[i], name) || strcmp(out->words[i], word) == 0)
            return ridge_fail(err, RIDGE_INVALID, "%s=%s and %s=%s cannot be told apart; see --label-words",
                              out->names[i], out->words[i], name, word);
    if (out->count == MAX_LABEL_WORDS)
        return ridge_fail(err, RIDGE_INVALID, "a decoder chooses among at most %d labels", MAX_LABEL_WORDS);
    size_t at = out->count++;
    out->names[at] = strdup(name);
    out->words[at] = strdup(word);
    return out->names[at] && out->words[at] ? RIDGE_OK : ridge_out_of_memory(err);
}

static ridge_status finish(label_words *out, ridge_error *err)
{
    if (out->count < 2)
        return ridge_fail(err, RIDGE_INVALID,
                          "a decoder needs two or more labels; list them in --label-words");
    size_t size = 1;
    for (size_t i = 0; i < out->count; i++)
        size += strlen(out->names[i]) + strlen(out->words[i]) + 2;
    char *end = out->description = malloc(size);
    if (!end)
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < out->count; i++)
        end += sprintf(end, "%s%s=%s", i ? "," : "", out->names[i], out->words[i]);
    return RIDGE_OK;
}

static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text;
}

/* The known label that an item of the option is for: by its name, or else by position. */
static ridge_status match_known(const char **name, bool bare, size_t position, const ridge_model_info *known,
                                ridge_error *err)
{
    uint32_t label;
    if (!label_find(&label, known, *name))
        label = bare ? (uint32_t)position : UINT32_MAX;
    if (label >= known->output_width) {
        char labels[400];
        labels_describe(labels, sizeof labels, known);
        return ridge_fail(err, RIDGE_INVALID, "--label-words: '%s' is for none of the labels %s", *name,
                          labels);
    }
    *name = known->labels[label];
    return RIDGE_OK;
}

static ridge_status add_item(label_words *out, char *item, const ridge_model_info *known, ridge_error *err)
{
    char *word = item;
    const char *name = trim(strsep(&word, "="));
    const char *said = word ? trim(word) : name;
    if (known)
        RIDGE_TRY(match_known(&name, !word, out->count, known, err));
    return add(out, name, said, err);
}

ridge_status label_words_parse(label_words *out, const char *option, const ridge_model_info *known,
                               ridge_error *err)
{
    char *copy = strdup(option);
    ridge_status status = copy ? RIDGE_OK : ridge_out_of_memory(err);
    for (char *rest = copy; rest && status == RIDGE_OK;)
        status = add_item(out, strsep(&rest, ","), known, err);
    free(copy);
    RIDGE_TRY(status);
    if (known && out->count != known->output_width)
        return ridge_fail(err, RIDGE_INVALID, "--label-words must give a word for each of the %zu labels",
                          known->output_width);
    return finish(out, err);
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

static ridge_status add_own_word(label_words *out, const char *name, ridge_error *err)
{
    size_t number;
    if (text_whole_number(&number, name + (*name == '-')) || strncasecmp(name, "LABEL_", 6) == 0)
        return ridge_fail(err, RIDGE_INVALID,
                          "the label '%s' tells a decoder nothing; give each label a word, as in "
                          "--label-words 0=negative,1=positive",
                          name);
    return add(out, name, name, err);
}

ridge_status label_words_collect(label_words *out, const ridge_model_info *known, const corpus *texts,
                                 ridge_error *err)
{
    for (size_t i = 0; known && i < known->output_width; i++)
        RIDGE_TRY(add_own_word(out, known->labels[i], err));
    for (size_t i = 0; !known && i < texts->labels.count; i++) {
        const char *cell = texts->labels.names[i];
        ridge_model_info seen = {.labels = (const char *const *)out->names, .output_width = out->count};
        uint32_t label;
        if (label_find(&label, &seen, cell) != LABEL_BY_NAME)
            RIDGE_TRY(add_own_word(out, cell, err));
    }
    if (!known) { /* so that the order of the rows does not change the prompt */
        qsort(out->names, out->count, sizeof *out->names, compare_names);
        qsort(out->words, out->count, sizeof *out->words, compare_names);
    }
    return finish(out, err);
}

void label_words_release(label_words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        free(words->names[i]);
        free(words->words[i]);
    }
    free(words->description);
}
