#include "models/gguf/family.h"

#include <stdio.h>
#include <string.h>

bool ridge_gguf_name(char out[RIDGE_MAX_NAME], const ridge_gguf_family *family, const char *name)
{
    snprintf(out, RIDGE_MAX_NAME, "%s", name);
    const char *ending = strrchr(name, '.');
    if (!family || !ending)
        return false;

    char layer[RIDGE_MAX_NAME] = "";
    const char *module = name;
    while (!*layer && strchr(module, '.') != ending) {
        size_t length = strcspn(module, ".");
        if (strspn(module, "0123456789") == length)
            snprintf(layer, sizeof layer, "blk.%.*s.", (int)length, module);
        module += length + 1;
    }
    const size_t length = (size_t)(ending - module);
    for (const ridge_gguf_module *known = family->modules; known->module; known++) {
        if (strlen(known->module) == length && strncmp(known->module, module, length) == 0) {
            snprintf(out, RIDGE_MAX_NAME, "%s%s%s", layer, known->name, ending);
            return known->paired;
        }
    }
    return false;
}
