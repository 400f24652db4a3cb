#include "harness/tasks/labels.h"

#include "harness/tasks/text.h"
#include "kernels/core/common.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool find_name(uint32_t *out, const ridge_model_info *model, const char *text)
{
    /* The exact spelling comes first: it is quicker, and two names may differ only in case. */
    for (*out = 0; *out < model->output_width; ++*out)
        if (strcmp(model->labels[*out], text) == 0)
            return true;
    for (*out = 0; *out < model->output_width; ++*out)
        if (text_same_name(model->labels[*out], text))
            return true;
    return false;
}

label_match label_find(uint32_t *out, const ridge_model_info *model, const char *text)
{
    size_t number;
    if (!text_whole_number(&number, text))
        return find_name(out, model, text) ? LABEL_BY_NAME : LABEL_UNKNOWN;
    bool numeric_names = false;
    for (*out = 0; *out < model->output_width; ++*out) {
        const char *name = model->labels[*out];
        size_t value;
        if (text_whole_number(&value, name + (*name == '-'))) {
            if (value == number && *name != '-')
                return LABEL_BY_NAME;
            numeric_names = true;
        }
    }
    *out = (uint32_t)number;
    return !numeric_names && number < model->output_width ? LABEL_BY_POSITION : LABEL_UNKNOWN;
}

/* What Transformers calls labels that were given no names, or the bare positions. */
static bool are_placeholders(const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t number;
        const char *digits = strncasecmp(names[i], "LABEL_", 6) == 0 ? names[i] + 6 : names[i];
        if (!text_whole_number(&number, digits) || number != i)
            return false;
    }
    return true;
}

label_match labels_align(uint32_t *out, const ridge_model_info *model, const char *const *classes,
                         size_t count)
{
    size_t named = 0;
    while (named < count && find_name(&out[named], model, classes[named]))
        named++;
    if (named == count)
        return LABEL_BY_NAME;
    if (count != model->output_width ||
        !(are_placeholders(classes, count) || are_placeholders(model->labels, count)))
        return LABEL_UNKNOWN;
    for (uint32_t i = 0; i < count; i++)
        out[i] = i;
    return LABEL_BY_POSITION;
}

size_t labels_best(const float *logits, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (logits[i] > logits[best])
            best = i;
    return best;
}

void labels_describe(char *out, size_t size, const ridge_model_info *model)
{
    enum {
        ITEM = 96,
        TAIL = 32
    };
    out[0] = '\0';
    for (size_t i = 0; i < model->output_width; i++) {
        char item[ITEM];
        const char *name = model->labels[i];
        size_t value;
        if (text_whole_number(&value, name + (*name == '-')))
            snprintf(item, sizeof item, "%s", name);
        else
            snprintf(item, sizeof item, "%zu = %.*s", i, text_excerpt(name), name);
        bool fits = strlen(out) + strlen(item) + TAIL < size;
        if (!fits)
            snprintf(item, sizeof item, "and %zu more", model->output_width - i);
        ridge_list_append(out, size, item);
        if (!fits)
            return;
    }
}
