#include "harness/tasks/entities.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

char tag_split(const char **type, const char *name)
{
    static const char spellings[] = "BIESLU", places[] = "BIESES";
    *type = name;
    if (!*name || strcasecmp(name, "O") == 0)
        return 0;
    const char *found = strchr(spellings, toupper((unsigned char)*name));
    if (!found || (name[1] && name[1] != '-' && name[1] != '_'))
        return 'I';
    *type = name[1] ? name + 2 : "entity";
    return places[found - spellings];
}

size_t count_words(const char *text)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == ' ';
    return count;
}

static bool continues(const word_tag *tags, size_t at)
{
    return at > 0 && (tags[at].place == 'I' || tags[at].place == 'E') &&
           (tags[at - 1].place == 'B' || tags[at - 1].place == 'I') && tags[at].type == tags[at - 1].type;
}

/* The words of the entity that starts there, or 0. */
static size_t entity_at(const word_tag *tags, size_t at, size_t count)
{
    if (!tags[at].place || continues(tags, at))
        return 0;
    size_t end = at + 1;
    while (end < count && continues(tags, end))
        end++;
    return end - at;
}

/* The end of so many words from the byte at begin. */
static size_t skip_words(const char *text, size_t begin, size_t words)
{
    size_t end = begin + strcspn(text + begin, " ");
    while (--words > 0)
        end += 1 + strcspn(text + end + 1, " ");
    return end;
}

void entities_mark(mark_set *set, size_t item, const char *text, const word_tag *truth,
                   const word_tag *decided, const word_tag *reference)
{
    const word_tag *const sides[] = {truth, decided, reference};
    size_t count = count_words(text);
    for (size_t at = 0, begin = 0; at < count; begin = skip_words(text, begin, 1) + 1, at++) {
        size_t words[3];
        for (size_t side = 0; side < 3; side++)
            words[side] = entity_at(sides[side], at, count);
        for (size_t side = 0; side < 3; side++) {
            size_t length = words[side];
            bool same[3] = {false};
            for (size_t other = side; length && other < 3; other++) {
                same[other] = words[other] == length && sides[other][at].type == sides[side][at].type;
                words[other] = same[other] ? 0 : words[other];
            }
            if (length)
                marks_add(set, (label_mark){.item = (uint32_t)item,
                                            .label = sides[side][at].type,
                                            .begin = (uint32_t)begin,
                                            .end = (uint32_t)skip_words(text, begin, length),
                                            .truth = same[0],
                                            .decided = same[1],
                                            .reference = same[2]});
        }
    }
}
