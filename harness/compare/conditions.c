/* What differs between two results, besides their figures. */
#include "harness/compare/pairs.h"

#include "kernels/core/common.h"

#include <string.h>

/* A field of one of a result's sections, or of the result itself. A list stands for its first item. */
typedef struct {
    const char *topic, *section, *key;
} condition;

static const condition conditions[] = {
    {"machines", "machine", "cpu"},
    {"machines", "machine", "architecture"},
    {"machines", "machine", "features"},
    {"machines", "machine", "microcode"},
    {"machines", "machine", "os_release"},
    {"machines", "machine", "nodes"},
    {"machines", "machine", "cores"},
    {"machines", "machine", "allowed_cpus"},
    {"machines", "machine", "quota_cpus"},
    {"machines", "machine", "caches"},
    {"machines", "machine", "hypervisor"},
    {"machines", "machine", "smt"},
    {"machines", "machine", "turbo"},
    {"machines", "machine", "governor"},
    {"builds", "build", "version"},
    {"builds", "build", "compiler"},
    {"builds", "build", "type"},
    {"builds", "build", "sanitizers"},
    {"builds", NULL, "plugins"},
    {"weights", "cases", "weights_sha256"},
    {"calibrations", "cases", "calibration_sha256"},
    {"calibrations", "cases", "calibration_tokens"},
    {"data", "task", "data_sha256"},
    {"data", "task", "used"},
    {"data", "task", "split"},
    {"data", "task", "subset"},
    {"data", "task", "sample_seed"},
    {"protocols", NULL, "command"},
    {"protocols", NULL, "seed"},
    {"protocols", "cases", "n_prompt"},
    {"protocols", "cases", "n_gen"},
    {"protocols", "cases", "n_depth"},
    {"protocols", "cases", "batch"},
    {"protocols", "cases", "numa"},
    {"protocols", "task", "name"},
    {"protocols", "task", "protocol"},
    {"protocols", "task", "window"},
    {"protocols", "task", "stride"},
    {"protocols", "task", "template"},
    {"protocols", "task", "label_words"},
    {"references", "reference", "quant"},
    {"references", "reference", "weights_sha256"},
};

static const json_t *field_of(const json_t *root, const char *section, const char *key)
{
    const json_t *object = section ? json_object_get(root, section) : root;
    const json_t *field = json_object_get(json_is_array(object) ? json_array_get(object, 0) : object, key);
    if (strcmp(key, "command") == 0)
        return json_array_get(field, 0);
    return json_is_null(field) ? NULL : field;
}

/* A result that does not say how its text was cut had llama.cpp's chunks of 512 tokens. One that names no
 * split was not on the training split, which may be in the same file as another. */
static bool is_implied(const json_t *field, const char *key)
{
    if (strcmp(key, "split") == 0)
        return !json_is_string(field) || strcmp(json_string_value(field), "train") != 0;
    if (strcmp(key, "protocol") == 0)
        return !field || (json_is_string(field) && strcmp(json_string_value(field), "llama.cpp") == 0);
    return (strcmp(key, "window") == 0 || strcmp(key, "stride") == 0) &&
           (!field || json_number_value(field) == 512);
}

static bool agree(const json_t *a, const json_t *b, const char *section, const char *key)
{
    const json_t *ours = field_of(a, section, key), *theirs = field_of(b, section, key);
    return ours == theirs || json_equal(ours, theirs) || (is_implied(ours, key) && is_implied(theirs, key));
}

bool conditions_same_data(const json_t *a, const json_t *b)
{
    static const char *const keys[] = {"data_sha256", "used",        "protocol", "window", "stride",
                                       "template",    "label_words", "split",    "subset", "sample_seed"};
    bool same = true;
    for (size_t i = 0; i < RIDGE_COUNT(keys); i++)
        same = same && agree(a, b, "task", keys[i]);
    return same;
}

bool conditions_same_weights(const json_t *a, const json_t *b)
{
    return field_of(a, "cases", "weights_sha256") && agree(a, b, "cases", "weights_sha256");
}

static void warn_of_topic(run_result *result, const json_t *a, const json_t *b, const char *topic)
{
    char list[1536] = "";
    for (const condition *c = conditions; c < conditions + RIDGE_COUNT(conditions); c++) {
        if (strcmp(c->topic, topic) != 0 || agree(a, b, c->section, c->key))
            continue;
        const json_t *ours = field_of(a, c->section, c->key), *theirs = field_of(b, c->section, c->key);
        int shown = strstr(c->key, "sha256") ? 12 : 80;
        char item[256];
        if (json_is_object(ours) || json_is_array(ours) || json_is_object(theirs) || json_is_array(theirs))
            snprintf(item, sizeof item, "%s", c->key);
        else
            snprintf(item, sizeof item, "%s is %.*s in A and %.*s in B", c->key, shown,
                     value_text_of(ours).text, shown, value_text_of(theirs).text);
        ridge_list_append(list, sizeof list, item);
    }
    if (*list)
        result_warn(result, "the %s differ: %s", topic, list);
}

static void pass_on_warnings(run_result *result, const json_t *root, const char *name)
{
    const json_t *warnings = json_object_get(root, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            result_warn(result, "when %s was measured: %s", name,
                        json_string_value(json_array_get(warnings, i)));
}

void conditions_warn(run_result *result, const json_t *a, const json_t *b)
{
    for (size_t i = 0; i < RIDGE_COUNT(conditions); i++)
        if (i == 0 || strcmp(conditions[i].topic, conditions[i - 1].topic) != 0)
            warn_of_topic(result, a, b, conditions[i].topic);
    pass_on_warnings(result, a, "A");
    pass_on_warnings(result, b, "B");
}
