/* The folder of the cache. Only files that are named as entries are ever listed or removed. */
#ifndef RIDGE_CACHE_FOLDER_H
#define RIDGE_CACHE_FOLDER_H

#include "models/cache/entry.h"

#include <time.h>

#define RIDGE_CACHE_ENDING ".weights"
#define RIDGE_CACHE_DEFAULT_LIMIT UINT64_C(20000000000)

typedef enum {
    RIDGE_CACHED_WHOLE,      /* as far as its header shows */
    RIDGE_CACHED_UNFINISHED, /* being written, or left by a process that was killed */
    RIDGE_CACHED_FOREIGN,    /* of another version, or damaged */
} ridge_cached_state;

typedef struct {
    char name[128];
    ridge_cached_state state;
    ridge_cache_header header; /* zeroed unless it is this version's */
    uint64_t bytes;
    struct timespec used;
} ridge_cached_file;

/* The most recently used come first. A folder that does not exist is empty. The caller frees *out. */
ridge_status ridge_cache_list(ridge_cached_file **out, size_t *count, const char *folder, ridge_error *err);

/* A file that is gone already is no failure. */
ridge_status ridge_cache_remove(const char *folder, const ridge_cached_file *file, ridge_error *err);

/* Removes what was used longest ago until that many more bytes are within the limit. Refuses an entry that
 * exceeds the limit by itself, or that would take over half of the disk's free space. */
ridge_status ridge_cache_make_room(const char *folder, uint64_t bytes, uint64_t limit, ridge_error *err);

#endif
