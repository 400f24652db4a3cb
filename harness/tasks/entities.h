/* Tags such as B-PER, and the entities that they spell, as seqeval reads them by default. */
#ifndef RIDGE_TASKS_ENTITIES_H
#define RIDGE_TASKS_ENTITIES_H

#include "harness/tasks/marks.h"

typedef struct {
    uint16_t type;
    char place; /* B, I, E or S; 0 outside an entity */
} word_tag;

/* Returns the place, and points to the type. L and U are read as E and S, and a bare type as I. */
char tag_split(const char **type, const char *name);

/* Adds an item's entities. text is its words with a space between, and each array has a tag for each. */
void entities_mark(mark_set *set, size_t item, const char *text, const word_tag *truth,
                   const word_tag *decided, const word_tag *reference);

size_t count_words(const char *text);

#endif
