#include "models/fields.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>

void ridge_fields_refuse(ridge_fields *fields, ridge_status status, const char *format, ...)
{
    if (!ridge_fields_ok(fields))
        return;
    char cause[sizeof fields->fault->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    ridge_error_set(fields->fault, status, "%s: %s", fields->path, cause);
}

const json_t *ridge_field(const ridge_fields *fields, const char *key)
{
    const json_t *value = json_object_get(fields->object, key);
    return json_is_null(value) ? NULL : value;
}

/* NaN, and a fault, if the field is no number, or is absent and required. */
static double number(ridge_fields *fields, const char *key, double fallback)
{
    const json_t *value = ridge_field(fields, key);
    if (json_is_number(value))
        return json_number_value(value);
    if (!value && fallback != RIDGE_REQUIRED)
        return fallback;
    ridge_fields_refuse(fields, RIDGE_INVALID, "%s is %s", key, value ? "not a number" : "missing");
    return NAN;
}

static size_t whole(ridge_fields *fields, const char *key, double value, size_t least, size_t limit)
{
    if (value >= (double)least && value <= (double)limit && value == floor(value))
        return (size_t)value;
    ridge_fields_refuse(fields, RIDGE_INVALID, "%s is %.15g; it must be a whole number from %zu to %zu", key,
                        value, least, limit);
    return least;
}

size_t ridge_field_size(ridge_fields *fields, const char *key, size_t fallback, size_t limit)
{
    return whole(fields, key, number(fields, key, (double)fallback), 1, limit);
}

size_t ridge_field_index(ridge_fields *fields, const char *key, size_t fallback, size_t limit)
{
    if (!ridge_field(fields, key))
        return fallback;
    return whole(fields, key, number(fields, key, RIDGE_REQUIRED), 0, limit);
}

double ridge_field_positive(ridge_fields *fields, const char *key, double fallback)
{
    double value = number(fields, key, fallback);
    if (value >= FLT_MIN && value <= FLT_MAX)
        return value;
    ridge_fields_refuse(fields, RIDGE_INVALID, "%s is %g; it must be a positive float", key, value);
    return 1;
}

bool ridge_field_flag(ridge_fields *fields, const char *key, bool fallback)
{
    const json_t *value = ridge_field(fields, key);
    if (value && !json_is_boolean(value))
        ridge_fields_refuse(fields, RIDGE_INVALID, "%s is neither true nor false", key);
    return value ? json_is_true(value) : fallback;
}

const char *ridge_field_text(ridge_fields *fields, const char *key, const char *fallback)
{
    const json_t *value = ridge_field(fields, key);
    if (json_is_string(value))
        return json_string_value(value);
    if (value || !fallback)
        ridge_fields_refuse(fields, RIDGE_INVALID, "%s is %s", key, value ? "not a string" : "missing");
    return fallback ? fallback : "";
}

ridge_fields ridge_field_object(ridge_fields *fields, const char *key)
{
    const json_t *value = ridge_field(fields, key);
    if (value && !json_is_object(value))
        ridge_fields_refuse(fields, RIDGE_INVALID, "%s is not an object", key);
    return (ridge_fields){json_is_object(value) ? value : NULL, fields->path, fields->fault};
}

void ridge_field_unsupported(ridge_fields *fields, const char *key)
{
    const json_t *value = ridge_field(fields, key);
    if (value && !json_is_false(value) && !(json_is_object(value) && json_object_size(value) == 0))
        ridge_fields_refuse(fields, RIDGE_UNSUPPORTED, "%s is not supported", key);
}
