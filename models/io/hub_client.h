/* Asking the Hugging Face hub about a model's files. hub.c keeps the cache. */
#ifndef RIDGE_IO_HUB_CLIENT_H
#define RIDGE_IO_HUB_CLIENT_H

#include "models/io/http.h"

#include <limits.h>

typedef struct {
    const char *model; /* owner/name; borrowed */
    const ridge_progress *progress;
    char cache[PATH_MAX], endpoint[PATH_MAX], token[4096];
    bool offline;
    unsigned ask_timeout_ms, download_timeout_ms;
    ridge_http *http; /* opened by the first question; the owner frees it */
} ridge_hub_client;

/* Reads the HF_* variables and the token file. */
ridge_status ridge_hub_client_init(ridge_hub_client *client, const char *model,
                                   const ridge_progress *progress, ridge_error *err);

/* What the hub said of a file. The strings are safe as file names. */
typedef struct {
    char commit[41]; /* empty if it named none, which it may do for a missing file too */
    char etag[129];
    uint64_t size; /* 0 if unknown */
    bool absent;   /* the hub vouches that the commit has no such file, where a mirror may merely lack it */
} ridge_hub_entry;

/* RIDGE_NOT_FOUND if the file or the model is missing or closed to us, and RIDGE_SYSTEM with no usable
 * answer. Unless haste_ms is 0, the question is asked once and waits that long. */
ridge_status ridge_hub_ask(ridge_hub_entry *entry, ridge_hub_client *client, const char *revision,
                           const char *file, unsigned haste_ms, ridge_error *err);

/* Downloads the file that entry describes to path, holding lock. */
ridge_status ridge_hub_download(const char *path, const char *lock, const ridge_hub_client *client,
                                const ridge_hub_entry *entry, const char *file, ridge_error *err);

#define RIDGE_ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

#endif
