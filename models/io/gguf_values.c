/* Typed access to a GGUF file's metadata. */
#include "models/io/gguf.h"

#include "kernels/core/common.h"

static const struct {
    size_t size;
    ridge_gguf_kind kind;
    bool is_signed;
} types[RIDGE_GGUF_TYPE_END] = {
    [RIDGE_GGUF_U8] = {1, RIDGE_GGUF_INTEGERS, false},  [RIDGE_GGUF_I8] = {1, RIDGE_GGUF_INTEGERS, true},
    [RIDGE_GGUF_U16] = {2, RIDGE_GGUF_INTEGERS, false}, [RIDGE_GGUF_I16] = {2, RIDGE_GGUF_INTEGERS, true},
    [RIDGE_GGUF_U32] = {4, RIDGE_GGUF_INTEGERS, false}, [RIDGE_GGUF_I32] = {4, RIDGE_GGUF_INTEGERS, true},
    [RIDGE_GGUF_U64] = {8, RIDGE_GGUF_INTEGERS, false}, [RIDGE_GGUF_I64] = {8, RIDGE_GGUF_INTEGERS, true},
    [RIDGE_GGUF_F32] = {4, RIDGE_GGUF_REALS, false},    [RIDGE_GGUF_F64] = {8, RIDGE_GGUF_REALS, false},
    [RIDGE_GGUF_BOOL] = {1, RIDGE_GGUF_BOOLS, false},   [RIDGE_GGUF_STRING] = {0, RIDGE_GGUF_STRINGS, false},
};

size_t ridge_gguf_type_size(ridge_gguf_type type)
{
    return types[type].size;
}

int64_t ridge_gguf_integer_at(const ridge_gguf_value *value, size_t index)
{
    size_t size = types[value->type].size;
    const char *item = value->data + index * size;
    bool negative = types[value->type].is_signed && (item[size - 1] & 0x80);
    int64_t number = negative ? -1 : 0;
    memcpy(&number, item, size);
    return number < 0 && !negative ? INT64_MAX : number;
}

double ridge_gguf_real_at(const ridge_gguf_value *value, size_t index)
{
    if (value->type == RIDGE_GGUF_F32) {
        float number;
        memcpy(&number, value->data + index * sizeof number, sizeof number);
        return number;
    }
    if (value->type == RIDGE_GGUF_F64) {
        double number;
        memcpy(&number, value->data + index * sizeof number, sizeof number);
        return number;
    }
    return (double)ridge_gguf_integer_at(value, index);
}

ridge_gguf_string ridge_gguf_next_string(const char **cursor)
{
    ridge_gguf_string string = {.data = *cursor + sizeof string.size};
    memcpy(&string.size, *cursor, sizeof string.size);
    *cursor = string.data + string.size;
    return string;
}

/* *out is NULL if the key is absent. */
static ridge_status get(const ridge_gguf_value **out, const ridge_gguf *gguf, const char *key,
                        ridge_gguf_kind kind, bool array, ridge_error *err)
{
    static const char *const wanted[][2] = {
        [RIDGE_GGUF_INTEGERS] = {"an integer", "an array of integers"},
        [RIDGE_GGUF_REALS] = {"a number", "an array of numbers"},
        [RIDGE_GGUF_BOOLS] = {"true or false", "an array of bools"},
        [RIDGE_GGUF_STRINGS] = {"a string", "an array of strings"},
    };
    const ridge_gguf_value *value = *out = ridge_gguf_find(gguf, key);
    if (!value)
        return RIDGE_OK;
    ridge_gguf_kind found = types[value->type].kind;
    if (value->array == array &&
        (found == kind || (found == RIDGE_GGUF_INTEGERS && kind == RIDGE_GGUF_REALS)))
        return RIDGE_OK;
    return ridge_fail(err, RIDGE_INVALID, "%s: %s must be %s, not %s", ridge_gguf_path(gguf), key,
                      wanted[kind][array], wanted[found][value->array]);
}

ridge_status ridge_gguf_get_integer(int64_t *out, const ridge_gguf *gguf, const char *key, ridge_error *err)
{
    const ridge_gguf_value *value;
    RIDGE_TRY(get(&value, gguf, key, RIDGE_GGUF_INTEGERS, false, err));
    if (value)
        *out = ridge_gguf_integer_at(value, 0);
    return RIDGE_OK;
}

ridge_status ridge_gguf_get_real(double *out, const ridge_gguf *gguf, const char *key, ridge_error *err)
{
    const ridge_gguf_value *value;
    RIDGE_TRY(get(&value, gguf, key, RIDGE_GGUF_REALS, false, err));
    if (value)
        *out = ridge_gguf_real_at(value, 0);
    return RIDGE_OK;
}

ridge_status ridge_gguf_get_bool(bool *out, const ridge_gguf *gguf, const char *key, ridge_error *err)
{
    const ridge_gguf_value *value;
    RIDGE_TRY(get(&value, gguf, key, RIDGE_GGUF_BOOLS, false, err));
    if (value)
        *out = ridge_gguf_integer_at(value, 0) != 0;
    return RIDGE_OK;
}

ridge_status ridge_gguf_get_string(ridge_gguf_string *out, const ridge_gguf *gguf, const char *key,
                                   ridge_error *err)
{
    const ridge_gguf_value *value;
    RIDGE_TRY(get(&value, gguf, key, RIDGE_GGUF_STRINGS, false, err));
    if (value)
        *out = ridge_gguf_next_string(&(const char *){value->data});
    return RIDGE_OK;
}

ridge_status ridge_gguf_get_array(const ridge_gguf_value **out, const ridge_gguf *gguf, const char *key,
                                  ridge_gguf_kind kind, ridge_error *err)
{
    const ridge_gguf_value *value;
    RIDGE_TRY(get(&value, gguf, key, kind, true, err));
    if (value)
        *out = value;
    return RIDGE_OK;
}
