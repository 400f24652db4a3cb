/* Looking up and naming the cases of a result. */
#include "harness/report/summary.h"

#include <math.h>
#include <string.h>

const summary_setting summary_settings[] = {
    {"isa", "--isa", false},
    {"kernel", "--kernel", false},
    {"threads", "-t", false},
    {"workers", "--workers", false},
    {"batch", "--batch", false},
    {"chunk", "--chunk", false},
    {"overlap", "--overlap", false},
    {"pool", "--pool", false},
    {"n_depth", "-d", true},
    {"n_prompt", "-p", false},
    {"n_gen", "-n", true},
    {"shared_prefix", "--shared-prefix", true},
    {NULL, NULL, false},
};

static const json_t *case_field(const run_result *result, size_t index, const char *key)
{
    return json_object_get(json_array_get(json_object_get(result->root, "cases"), index), key);
}

size_t summary_cases(const run_result *result)
{
    return json_array_size(json_object_get(result->root, "cases"));
}

json_t *summary_row(const run_result *result, size_t index, const char *metric)
{
    for (size_t i = 0; i < json_array_size(result->rows); i++) {
        json_t *row = json_array_get(result->rows, i);
        const json_t *number = json_object_get(row, "case");
        if ((number ? (size_t)json_integer_value(number) : SUMMARY_NO_CASE) == index &&
            strcmp(result_get_text(row, "metric"), metric) == 0)
            return row;
    }
    return NULL;
}

bool summary_varies(const run_result *result, const char *key)
{
    const json_t *first = case_field(result, 0, key);
    for (size_t i = 1; first && i < summary_cases(result); i++)
        if (!json_equal(first, case_field(result, i, key)))
            return true;
    return false;
}

summary_text summary_field(const run_result *result, size_t index, const char *key)
{
    const json_t *field = case_field(result, index, key);
    summary_text out = {""};
    if (json_is_integer(field))
        snprintf(out.text, sizeof out.text, "%lld", (long long)json_integer_value(field));
    else if (json_is_string(field))
        snprintf(out.text, sizeof out.text, "%s", json_string_value(field));
    return out;
}

summary_text summary_label(const run_result *result, size_t index)
{
    summary_text out = summary_field(result, index, "quant");
    for (const summary_setting *setting = summary_settings; setting->key; setting++) {
        size_t used = strlen(out.text);
        if (summary_varies(result, setting->key))
            snprintf(out.text + used, sizeof out.text - used, " %s %s", setting->option,
                     summary_field(result, index, setting->key).text);
    }
    return out;
}

summary_text summary_figure(double value)
{
    summary_text out = {"-"};
    int decimals = 0;
    while (value != 0 && decimals < 6 && fabs(value) * pow(10, decimals) < 99.95)
        decimals++;
    if (isfinite(value))
        snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    return out;
}
