/* JSON Lines as a table, with a column for each key in order of first appearance. */
#include "harness/tasks/data_table.h"

#include "kernels/core/common.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_KEYS = 1024
};

/* NULL for an array or an object. */
static const char *text_of(char number[32], const json_t *value)
{
    const char *chars = NULL;
    if (!value || json_is_null(value)) {
        chars = "";
    } else if (json_is_string(value)) {
        chars = json_string_value(value);
    } else if (json_is_boolean(value)) {
        chars = json_is_true(value) ? "true" : "false";
    } else if (json_is_number(value)) {
        snprintf(number, 32, "%.15g", json_number_value(value));
        chars = number;
    }
    return chars;
}

static ridge_status add_joined(data_table *table, const json_t *array, ridge_error *err)
{
    char *joined = NULL, number[32];
    size_t length;
    FILE *stream = open_memstream(&joined, &length);
    if (!stream)
        return ridge_out_of_memory(err);
    const char *item = "";
    for (size_t i = 0; i < json_array_size(array) && item; i++) {
        item = text_of(number, json_array_get(array, i));
        fprintf(stream, "%s%s", i ? "," : "", item ? item : "");
    }
    ridge_status status = fclose(stream) == 0 ? data_table_add_cell(table, item ? joined : NULL, length, err)
                                              : ridge_out_of_memory(err);
    free(joined);
    return status;
}

static ridge_status add_value(data_table *table, const json_t *value, ridge_error *err)
{
    if (table->join_arrays && json_is_array(value))
        return add_joined(table, value, err);
    char number[32];
    const char *chars = text_of(number, value);
    return data_table_add_cell(table, chars, chars ? strlen(chars) : 0, err);
}

/* keys is an object that serves as an ordered set. */
static ridge_status add_object(data_table *table, json_t *keys, json_t *object, size_t line, ridge_error *err)
{
    if (!json_is_object(object))
        return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: JSON Lines has one object, {...}, on each line",
                          table->path, line);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (json_object_set_new(keys, key, json_null()) != 0)
            return ridge_out_of_memory(err);
    }
    if (json_object_size(keys) > MAX_KEYS)
        return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: more than the limit of %d different keys",
                          table->path, line, MAX_KEYS);
    size_t first = table->n_cells;
    json_object_foreach(keys, key, value)
    {
        RIDGE_TRY(add_value(table, json_object_get(object, key), err));
    }
    return data_table_add_row(table, first, line, err);
}

/* Gives each item of the object's arrays a key of its own. Takes the object, and returns a new one or NULL.
 */
static json_t *spread_arrays(json_t *object)
{
    json_t *spread = json_object(), *value;
    const char *key;
    int failed = 0;
    json_object_foreach(object, key, value)
    {
        if (!json_is_array(value))
            failed |= json_object_set(spread, key, value);
        for (size_t i = 0; i < json_array_size(value); i++) {
            json_t *name = json_sprintf("%s[%zu]", key, i);
            failed |= json_object_set(spread, json_string_value(name), json_array_get(value, i));
            json_decref(name);
        }
    }
    json_decref(object);
    if (failed)
        json_decref(spread);
    return failed ? NULL : spread;
}

static ridge_status read_line(data_table *table, json_t *keys, const char *chars, size_t length, size_t line,
                              ridge_error *err)
{
    json_error_t cause;
    json_t *object =
        json_loadb(chars, length, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_DECODE_ANY, &cause);
    if (!object)
        return ridge_fail(
            err, RIDGE_INVALID, "%s, line %zu: %s; JSON Lines has one whole object on each line", table->path,
            line, json_error_code(&cause) == json_error_null_character ? "a NUL is not text" : cause.text);
    if (table->verbatim && json_is_object(object))
        object = spread_arrays(object);
    ridge_status status = object ? add_object(table, keys, object, line, err) : ridge_out_of_memory(err);
    json_decref(object);
    return status;
}

static ridge_status read_lines(data_table *table, json_t *keys, const char *chars, ridge_error *err)
{
    RIDGE_TRY(data_table_add_row(table, 0, 0, err)); /* for the keys, once all are known */
    for (size_t line = 1; *chars; line++) {
        size_t length = strcspn(chars, "\n");
        if (strspn(chars, " \t") < length)
            RIDGE_TRY(read_line(table, keys, chars, length, line, err));
        chars += length + (chars[length] == '\n');
    }

    table->rows[0] = (data_row){.first = table->n_cells, .count = json_object_size(keys)};
    const char *key;
    json_t *value;
    json_object_foreach(keys, key, value)
    {
        RIDGE_TRY(data_table_add_cell(table, key, strlen(key), err));
    }
    return RIDGE_OK;
}

ridge_status data_table_read_jsonl(data_table *table, const data_text *text, ridge_error *err)
{
    json_t *keys = json_object();
    if (!keys)
        return ridge_out_of_memory(err);
    ridge_status status = read_lines(table, keys, text->chars, err);
    json_decref(keys);
    return status;
}
