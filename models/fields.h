/* Typed fields of a JSON object. The first fault is kept, and later reads give harmless values, so that a run
 * of reads needs one check at its end. A null counts as absent. */
#ifndef RIDGE_MODELS_FIELDS_H
#define RIDGE_MODELS_FIELDS_H

#include <ridge/error.h>

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    const json_t *object;
    const char *path;
    ridge_error *fault; /* zeroed at first */
} ridge_fields;

/* As a fallback: the field must be there. */
#define RIDGE_REQUIRED 0

static inline bool ridge_fields_ok(const ridge_fields *fields)
{
    return fields->fault->status == RIDGE_OK;
}

/* Records a fault, after the file's name, unless there is one already. */
__attribute__((format(printf, 3, 4))) void ridge_fields_refuse(ridge_fields *fields, ridge_status status,
                                                               const char *format, ...);

const json_t *ridge_field(const ridge_fields *fields, const char *key);

/* A whole number from 1 to limit. */
size_t ridge_field_size(ridge_fields *fields, const char *key, size_t fallback, size_t limit);

/* A whole number from 0 to limit. It is never required. */
size_t ridge_field_index(ridge_fields *fields, const char *key, size_t fallback, size_t limit);

/* A number above 0, within the range of a float. */
double ridge_field_positive(ridge_fields *fields, const char *key, double fallback);

bool ridge_field_flag(ridge_fields *fields, const char *key, bool fallback);
const char *ridge_field_text(ridge_fields *fields, const char *key, const char *fallback);

/* The fields of a nested object; none if it is absent. */
ridge_fields ridge_field_object(ridge_fields *fields, const char *key);

/* Refuses a feature that we do not implement, if the field is there and is not false. */
void ridge_field_unsupported(ridge_fields *fields, const char *key);

#endif
