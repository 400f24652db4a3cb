/* No lock is taken. Two processes that miss at once both convert, and both put the same bytes in place; one
 * that has a file open reads it to the end, whoever replaces or removes it. */
#include "models/cache/cached.h"

#include "kernels/core/common.h"
#include "models/cache/folder.h"
#include "models/cache/key.h"
#include "models/fill.h"
#include "models/io/file.h"

#include <string.h>
#include <unistd.h>

static void warn(const ridge_progress *progress, const char *what, const ridge_error *why)
{
    char message[sizeof why->message + 64];
    snprintf(message, sizeof message, "%s: %s", what, why->message);
    if (progress && progress->note)
        progress->note(progress->user, message);
}

static ridge_status store(const ridge_cache_entry *entry, const ridge_load_options *options, ridge_error *err)
{
    char key[65];
    RIDGE_TRY(ridge_cache_key(key, entry->manifest, options->calibration, err));
    if (strcmp(key, entry->key) != 0)
        return ridge_fail(err, RIDGE_INVALID, "%s changed while it was being read",
                          entry->manifest->source->name);
    RIDGE_TRY(ridge_make_parents(entry->path, err));
    RIDGE_TRY(ridge_cache_make_room(options->cache_folder, ridge_cache_entry_bytes(entry),
                                    options->cache_limit ? options->cache_limit : RIDGE_CACHE_DEFAULT_LIMIT,
                                    err));
    return ridge_cache_entry_write(entry, err);
}

ridge_status ridge_fill_cached(ridge_ctx *ctx, const ridge_manifest *manifest,
                               const ridge_load_options *options, ridge_error *err)
{
    char key[65], path[PATH_MAX];
    ridge_error why;
    if (ridge_cache_key(key, manifest, options->calibration, &why) != RIDGE_OK ||
        ridge_path(path, &why, "%s/%s" RIDGE_CACHE_ENDING, options->cache_folder, key) != RIDGE_OK) {
        warn(options->progress, "the weights are not cached", &why);
        return ridge_fill_weights(ctx, manifest, options, err);
    }

    const ridge_cache_entry entry = {ctx, manifest, options->progress, key, path};
    ridge_status status = ridge_cache_entry_read(&entry, &why);
    manifest->model->stats.cached = status == RIDGE_OK;
    if (status == RIDGE_OK)
        return RIDGE_OK;
    if (status != RIDGE_NOT_FOUND) {
        warn(options->progress, "converting the weights again", &why);
        unlink(path);
    }
    RIDGE_TRY(ridge_fill_weights(ctx, manifest, options, err));
    if (store(&entry, options, &why) != RIDGE_OK)
        warn(options->progress, "the weights are not cached", &why);
    return RIDGE_OK;
}
