/* Reading a component's options. */
#include "models/tokenizer/components.h"

#include <string.h>

bool ridge_option_given(const json_t *options, const char *name)
{
    const json_t *option = json_object_get(options, name);
    return option && !json_is_null(option);
}

ridge_status ridge_option_flag(bool *value, const json_t *options, const char *name, ridge_error *err)
{
    if (!ridge_option_given(options, name))
        return RIDGE_OK;
    const json_t *option = json_object_get(options, name);
    if (!json_is_boolean(option))
        return ridge_fail(err, RIDGE_INVALID, "%s must be true or false", name);
    *value = json_is_true(option);
    return RIDGE_OK;
}

ridge_status ridge_option_text(ridge_piece *value, const json_t *options, const char *name, ridge_error *err)
{
    if (!ridge_option_given(options, name))
        return RIDGE_OK;
    const json_t *option = json_object_get(options, name);
    if (!json_is_string(option))
        return ridge_fail(err, RIDGE_INVALID, "%s must be a string", name);
    *value = (ridge_piece){.bytes = json_string_value(option), .length = json_string_length(option)};
    return RIDGE_OK;
}

ridge_status ridge_option_required_text(ridge_piece *value, const json_t *options, const char *name,
                                        ridge_error *err)
{
    if (!ridge_option_given(options, name))
        return ridge_fail(err, RIDGE_INVALID, "%s is missing", name);
    return ridge_option_text(value, options, name, err);
}

ridge_status ridge_option_character(int32_t *value, const json_t *options, const char *name, ridge_error *err)
{
    ridge_piece text = {0};
    RIDGE_TRY(ridge_option_text(&text, options, name, err));
    if (!text.bytes)
        return RIDGE_OK;
    size_t end = 0;
    *value = ridge_utf8_next(text.bytes, &end);
    return end == text.length ? RIDGE_OK : ridge_fail(err, RIDGE_INVALID, "%s must be one character", name);
}

ridge_status ridge_option_pattern(ridge_piece *text, bool *literal, const json_t *options, ridge_error *err)
{
    const json_t *pattern = json_object_get(options, "pattern");
    *literal = ridge_option_given(pattern, "String");
    if (!*literal && !ridge_option_given(pattern, "Regex"))
        return ridge_fail(err, RIDGE_INVALID, "pattern must hold a String or a Regex");
    return ridge_option_text(text, pattern, *literal ? "String" : "Regex", err);
}

int32_t ridge_json_count(const json_t *value)
{
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number <= INT32_MAX && number == (int32_t)number ? (int32_t)number : -1;
}

ridge_status ridge_option_count(int32_t *value, const json_t *options, const char *name, ridge_error *err)
{
    if (!ridge_option_given(options, name))
        return RIDGE_OK;
    *value = ridge_json_count(json_object_get(options, name));
    if (*value < 0)
        return ridge_fail(err, RIDGE_INVALID, "%s must be a whole number from 0 to %d", name, INT32_MAX);
    return RIDGE_OK;
}

bool ridge_has_word(const char *words, const char *word)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && memcmp(words, word, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

ridge_status ridge_options_check(json_t *options, const char *known, ridge_error *err)
{
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, "type") != 0 && !ridge_has_word(known, name))
            return ridge_fail(err, RIDGE_UNSUPPORTED, "the option %s is not supported", name);
    }
    return RIDGE_OK;
}

ridge_status ridge_in_context(ridge_status status, const char *context, ridge_error *err)
{
    if (status != RIDGE_OK && err)
        ridge_error_set(err, status, "%s: %s", context, err->message);
    return status;
}
