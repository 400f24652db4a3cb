#include "models/io/json.h"

#include "kernels/core/common.h"
#include "models/io/file.h"

#include <stdlib.h>
#include <string.h>

/* The largest shard indexes have some tens of megabytes. */
#define JSON_LIMIT ((size_t)100 << 20)

ridge_status ridge_json_parse(json_t **out, const char *text, size_t size, const char *path, ridge_error *err)
{
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; /* Windows editors add one */
    json_error_t why;
    json_t *root = json_loadb(text + mark, size - mark,
                              JSON_DECODE_INT_AS_REAL | JSON_DECODE_ANY | JSON_ALLOW_NUL, &why);
    if (json_is_object(root)) {
        *out = root;
        return RIDGE_OK;
    }
    if (root) {
        json_decref(root);
        return ridge_fail(err, RIDGE_INVALID, "%s does not hold a JSON object", path);
    }
    const char *mistake = ridge_file_mistake(text + mark, size - mark);
    if (mistake)
        return ridge_fail(err, RIDGE_INVALID, "%s is %s", path, mistake);
    if (memchr(text, '\0', size))
        return ridge_fail(err, RIDGE_INVALID, "%s is not UTF-8 text: it holds NUL bytes, as UTF-16 does",
                          path);
    return ridge_fail(err, RIDGE_INVALID, "%s is not valid JSON: line %d: %s", path, why.line, why.text);
}

ridge_status ridge_json_load(json_t **out, const char *path, ridge_error *err)
{
    *out = NULL;
    char *text;
    size_t size;
    RIDGE_TRY(ridge_file_read(&text, &size, path, JSON_LIMIT, err));
    ridge_status status = ridge_json_parse(out, text, size, path, err);
    free(text);
    return status;
}
