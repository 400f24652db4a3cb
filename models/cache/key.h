/* What an entry of the cache is found by. */
#ifndef RIDGE_CACHE_KEY_H
#define RIDGE_CACHE_KEY_H

#include "models/manifest.h"

/* Of the entries' files, and of what a key covers. */
#define RIDGE_CACHE_VERSION 1

/* A digest, as 64 hex digits, of all that decides the bytes of a planned model: its source's files, each
 * matrix's format and layout, the calibration, and the code that converts and packs. No weights are read: a
 * file is known by its inode, size and times. */
ridge_status ridge_cache_key(char key[65], const ridge_manifest *manifest,
                             const struct ridge_calibration *calibration, ridge_error *err);

#endif
