/* The labels that a decoder chooses among, and the word that it says for each. */
#ifndef RIDGE_TASKS_LABEL_WORDS_H
#define RIDGE_TASKS_LABEL_WORDS_H

#include "harness/tasks/corpus.h"

#define MAX_LABEL_WORDS 1024

/* Start from a zeroed struct, and release it even after a failure. */
typedef struct {
    char *names[MAX_LABEL_WORDS], *words[MAX_LABEL_WORDS];
    size_t count;
    char *description; /* as --label-words would give them all */
} label_words;

/* From --label-words: WORD or LABEL=WORD, with commas between. A bare word is its own label, unless there are
 * known labels, and the words are not those: then it stands for the one at its position. known may be NULL.
 */
ridge_status label_words_parse(label_words *out, const char *option, const ridge_model_info *known,
                               ridge_error *err);

/* Without that option, a label is its own word. They are the known labels, or if known is NULL those of
 * the corpus, in alphabetical order. */
ridge_status label_words_collect(label_words *out, const ridge_model_info *known, const corpus *texts,
                                 ridge_error *err);

void label_words_release(label_words *words);

#endif
