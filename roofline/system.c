#include "roofline/system.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ridge_system_scan(const char *folder, const char *name, bool (*visit)(void *arg, char *line), void *arg)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return false;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        found = visit(arg, line);
    }
    free(line);
    fclose(file);
    return found;
}

typedef struct {
    const char *key;
    char *out;
    size_t size;
} lookup;

static bool match_key(void *arg, char *line)
{
    const lookup *wanted = arg;
    size_t length = strlen(wanted->key);
    if (strncmp(line, wanted->key, length) != 0)
        return false;
    size_t gap = strspn(line + length, " \t:");
    if (length && !gap)
        return false;
    snprintf(wanted->out, wanted->size, "%s", line + length + gap);
    return true;
}

bool ridge_system_text(char *out, size_t size, const char *folder, const char *name, const char *key)
{
    return ridge_system_scan(folder, name, match_key, &(lookup){key, out, size});
}

double ridge_system_number(const char *folder, const char *name, const char *key)
{
    char text[64], *end;
    if (!ridge_system_text(text, sizeof text, folder, name, key))
        return NAN;
    double value = strtod(text, &end);
    return end == text ? NAN : value;
}

bool ridge_system_lists(const char *list, const char *separators, const char *word)
{
    while (*list) {
        size_t length = strcspn(list, separators);
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}
