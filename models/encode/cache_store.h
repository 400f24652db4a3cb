/* Keys with their answers, in a bounded number of bytes. What has gone unused the longest leaves first. */
#ifndef RIDGE_ENCODE_CACHE_STORE_H
#define RIDGE_ENCODE_CACHE_STORE_H

#include <ridge/error.h>

#include <stddef.h>
#include <stdint.h>

typedef struct ridge_stored {
    struct ridge_stored *newer, *older, *next_in_bucket;
    size_t key_bytes, n_values;
    uint64_t used;  /* the owner's: the call that last used it */
    size_t awaited; /* the owner's: 1 + the input of that call whose answer it is to hold, or 0 if it does */
    float values[]; /* and then the key */
} ridge_stored;

typedef struct {
    ridge_stored *newest, *oldest;
    ridge_stored **buckets;
    size_t n_buckets;
    size_t bytes, most_bytes; /* of the entries */
} ridge_store;

static inline const void *ridge_stored_key(const ridge_stored *entry)
{
    return entry->values + entry->n_values;
}

/* The bytes include the index. Release it even on failure. */
ridge_status ridge_store_init(ridge_store *store, size_t bytes, ridge_error *err);
void ridge_store_release(ridge_store *store);
void ridge_store_clear(ridge_store *store);

/* The entry with that very key, or NULL. A hash only says where to look: the whole key is compared. */
ridge_stored *ridge_store_find(const ridge_store *store, const void *key, size_t key_bytes);

/* Makes an entry the newest. */
void ridge_store_touch(ridge_store *store, ridge_stored *entry);

/* Adds the newest entry, with its values unset. *out is NULL if it is larger than the whole store. */
ridge_status ridge_store_add(ridge_stored **out, ridge_store *store, const void *key, size_t key_bytes,
                             size_t n_values, ridge_error *err);

#endif
