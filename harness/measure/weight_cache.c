#include "harness/measure/weight_cache.h"

#include "kernels/core/common.h"
#include "models/cache/folder.h"
#include "models/io/file.h"

#include <math.h>
#include <stdlib.h>

#define MOST_GB 1e9

ridge_status weight_cache_folder(char folder[PATH_MAX], ridge_error *err)
{
    const char *given = ridge_getenv("RIDGE_CACHE_DIR");
    return given ? ridge_path(folder, err, "%s", given)
                 : ridge_cache_folder(folder, "ridgepoint/weights", err);
}

ridge_status weight_cache_limit(uint64_t *bytes, ridge_error *err)
{
    const char *given = ridge_getenv("RIDGE_CACHE_GB");
    *bytes = RIDGE_CACHE_DEFAULT_LIMIT;
    if (!given)
        return RIDGE_OK;
    char *end;
    double gb = strtod(given, &end);
    if (*end || !(gb >= 0 && gb <= MOST_GB))
        return ridge_fail(err, RIDGE_INVALID, "RIDGE_CACHE_GB takes a number of GB, such as 50; not '%s'",
                          given);
    *bytes = (uint64_t)ceil(gb * 1e9);
    return RIDGE_OK;
}

ridge_status weight_cache_use(ridge_load_options *options, char folder[PATH_MAX], ridge_error *err)
{
    RIDGE_TRY(weight_cache_limit(&options->cache_limit, err));
    if (options->cache_limit == 0)
        return RIDGE_OK;
    ridge_error why;
    if (weight_cache_folder(folder, &why) == RIDGE_OK)
        options->cache_folder = folder;
    else if (options->progress && options->progress->note)
        options->progress->note(options->progress->user, why.message);
    return RIDGE_OK;
}
