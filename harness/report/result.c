#include "harness/report/result.h"

#include "harness/report/terminal.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <utf8proc.h>

json_t *result_text(const char *text)
{
    if (!text)
        return json_null();
    size_t length = strlen(text);
    json_t *string = json_stringn_nocheck(text, length);
    char *copy = (char *)json_string_value(string);
    for (size_t at = 0; at < length;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t bytes =
            utf8proc_iterate((uint8_t *)copy + at, (utf8proc_ssize_t)(length - at), &code);
        if (bytes < 0)
            copy[at++] = '?';
        else
            at += (size_t)bytes;
    }
    return string;
}

json_t *result_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void result_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, result_text(text));
}

void result_set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, result_number(value));
}

void result_set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

const char *result_get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double result_get_number(const json_t *object, const char *key)
{
    const json_t *field = json_object_get(object, key);
    return json_is_number(field) ? json_number_value(field) : NAN;
}

void result_init(run_result *result, int argc, char **argv)
{
    json_t *command = json_array();
    for (int i = 0; i < argc; i++)
        json_array_append_new(command, result_text(argv[i]));

    char started[32];
    struct tm utc;
    time_t now = time(NULL);
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));

    json_t *build = json_pack("{ss ss ss ss}", "version", RIDGE_VERSION, "compiler", RIDGE_COMPILER, "type",
                              RIDGE_BUILD_TYPE, "sanitizers", RIDGE_SANITIZERS);
    *result = (run_result){
        .machine = json_object(), .warnings = json_array(), .rows = json_array(), .flips = json_array()};
    result->root =
        json_pack("{si so ss so so so so}", "schema", 1, "command", command, "started", started, "build",
                  build, "machine", result->machine, "warnings", result->warnings, "rows", result->rows);
}

void result_release(run_result *result)
{
    json_decref(result->root);
    json_decref(result->flips);
    *result = (run_result){0};
}

void result_warn(run_result *result, const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    json_t *warning = result_text(message);
    for (size_t i = 0; i < json_array_size(result->warnings); i++) {
        if (json_equal(json_array_get(result->warnings, i), warning)) {
            json_decref(warning);
            return;
        }
    }
    json_array_append_new(result->warnings, warning);
    terminal_message(STYLE_WARNING, "warning", message);
}

json_t *result_add_estimate(run_result *result, json_t *about, const char *metric, const char *unit,
                            estimate figure)
{
    json_t *row =
        json_pack("{ss so ss so so s[]}", "metric", metric, "value", result_number(figure.value), "unit",
                  unit, "low", result_number(figure.low), "high", result_number(figure.high), "samples");
    if (about)
        json_object_update(row, about);
    json_array_append_new(result->rows, row);
    return row;
}

json_t *result_add_value(run_result *result, json_t *about, const char *metric, const char *unit,
                         double value)
{
    return result_add_estimate(result, about, metric, unit, (estimate){value, NAN, NAN});
}

json_t *result_add_samples(run_result *result, json_t *about, const char *metric, const char *unit,
                           const double *samples, size_t count)
{
    estimate mean = stats_mean(samples, count);
    bool positive = true;
    for (size_t i = 0; i < count; i++)
        positive = positive && samples[i] > 0;
    if (positive && mean.low < mean.value / 2) {
        result_warn(result,
                    "some intervals are wider than ±50%%, and none is taken below 0: %zu samples are too few "
                    "for this much noise; take more with -r",
                    count);
        mean.low = fmax(0, mean.low);
    }
    json_t *row = result_add_estimate(result, about, metric, unit, mean);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(json_object_get(row, "samples"), result_number(samples[i]));
    return row;
}
