#include "harness/tasks/label_sets.h"

#include "harness/tasks/labels.h"
#include "harness/tasks/text.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

#define WRAPPING " \t[]'\""

/* The next label, without what surrounds it; NULL after the last. */
static char *next_item(char **rest)
{
    while (*rest) {
        char *item = strsep(rest, ",;|");
        item += strspn(item, WRAPPING);
        for (size_t length = strlen(item); length > 0 && strchr(WRAPPING, item[length - 1]);)
            item[--length] = '\0';
        if (*item)
            return item;
    }
    return NULL;
}

/* Whether there is a 0 or a 1 for each label. */
static bool read_flags(bool *flags, size_t width, char *rest)
{
    size_t count = 0, value;
    for (char *item = next_item(&rest); item; item = next_item(&rest)) {
        if (count == width || !text_whole_number(&value, item) || value > 1)
            return false;
        flags[count++] = value;
    }
    return count == width;
}

static ridge_status read_names(bool *flags, const ridge_model_info *model, const corpus_row *row, char *rest,
                               ridge_error *err)
{
    memset(flags, 0, model->output_width * sizeof *flags);
    for (char *item = next_item(&rest); item; item = next_item(&rest)) {
        uint32_t label;
        if (!label_find(&label, model, item)) {
            char known[400];
            labels_describe(known, sizeof known, model);
            return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: unknown label '%.*s'; the model's are %s",
                              row->path, row->line, text_excerpt(item), item, known);
        }
        if (flags[label])
            return ridge_fail(
                err, RIDGE_INVALID,
                "%s, line %zu: the label '%.*s' is there twice; flags of 0 and 1 must number %zu", row->path,
                row->line, text_excerpt(item), item, model->output_width);
        flags[label] = true;
    }
    return RIDGE_OK;
}

ridge_status label_set_read(bool *flags, const ridge_model_info *model, const corpus_row *row,
                            ridge_error *err)
{
    uint32_t label;
    if (label_find(&label, model, row->label) == LABEL_BY_NAME) { /* a name may hold a comma */
        flags[label] = true;
        return RIDGE_OK;
    }
    char *as_flags = strdup(row->label), *as_names = strdup(row->label);
    ridge_status status = as_flags && as_names ? RIDGE_OK : ridge_out_of_memory(err);
    if (status == RIDGE_OK && !read_flags(flags, model->output_width, as_flags))
        status = read_names(flags, model, row, as_names, err);
    free(as_flags);
    free(as_names);
    return status;
}
