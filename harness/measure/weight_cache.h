/* Where the program keeps converted weights, and how many: see docs/quantizing.md. */
#ifndef RIDGE_MEASURE_WEIGHT_CACHE_H
#define RIDGE_MEASURE_WEIGHT_CACHE_H

#include <ridge/model.h>

#include <limits.h>

/* RIDGE_CACHE_DIR, or a folder under XDG_CACHE_HOME. It is not made. */
ridge_status weight_cache_folder(char folder[PATH_MAX], ridge_error *err);

/* RIDGE_CACHE_GB, in bytes. 0 turns the cache off. */
ridge_status weight_cache_limit(uint64_t *bytes, ridge_error *err);

/* Sets the options' cache, unless there is none. They then borrow folder. */
ridge_status weight_cache_use(ridge_load_options *options, char folder[PATH_MAX], ridge_error *err);

#endif
