/* What `ridge kernels tune` chose, and the file that keeps it: one for each CPU, good for one build. */
#ifndef RIDGE_MEASURE_TUNING_H
#define RIDGE_MEASURE_TUNING_H

#include "harness/report/result.h"

#include <ridge/ctx.h>

#include <limits.h>

#define TUNING_MAX_ITEMS 256

typedef struct tuning_list {
    ridge_tuning items[TUNING_MAX_ITEMS];
    size_t count;
} tuning_list;

/* Where this CPU's file is, and what it must say to be this CPU's and this build's. */
typedef struct {
    char path[PATH_MAX];
    char cpu[512];
    char build[65]; /* the SHA-256 of the program */
} tuning_key;

/* The calling thread must not be pinned. */
ridge_status tuning_key_find(tuning_key *out, ridge_error *err);

/* A missing file is RIDGE_NOT_FOUND. On any failure the list is empty. */
ridge_status tuning_read(tuning_list *out, const tuning_key *key, ridge_error *err);

/* Replaces the file atomically, and records it in the result. Its folder must exist. */
ridge_status tuning_write(run_result *result, const tuning_list *list, const tuning_key *key,
                          ridge_error *err);

/* Reads this machine's file, if there is one, and records it in the result. One that cannot be used is warned
 * of, and leaves the list empty. */
void tuning_load(tuning_list *out, run_result *result);

#endif
