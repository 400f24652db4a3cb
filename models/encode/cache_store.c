#include "models/encode/cache_store.h"

#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

#define BYTES_A_BUCKET 256

ridge_status ridge_store_init(ridge_store *store, size_t bytes, ridge_error *err)
{
    *store = (ridge_store){.n_buckets = ridge_max(bytes / BYTES_A_BUCKET, 1)};
    store->most_bytes = bytes - ridge_min(bytes, store->n_buckets * sizeof(ridge_stored *));
    store->buckets = calloc(store->n_buckets, sizeof(ridge_stored *));
    return store->buckets ? RIDGE_OK : ridge_out_of_memory(err);
}

/* FNV-1a, with its better half folded in. */
static ridge_stored **bucket_of(const ridge_store *store, const void *key, size_t key_bytes)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < key_bytes; i++)
        hash = (hash ^ ((const unsigned char *)key)[i]) * 0x100000001b3U;
    return &store->buckets[(hash ^ hash >> 32) % store->n_buckets];
}

static size_t entry_bytes(size_t key_bytes, size_t n_values)
{
    return sizeof(ridge_stored) + n_values * sizeof(float) + key_bytes;
}

static void leave_order(ridge_store *store, const ridge_stored *entry)
{
    *(entry->newer ? &entry->newer->older : &store->newest) = entry->older;
    *(entry->older ? &entry->older->newer : &store->oldest) = entry->newer;
}

static void join_order(ridge_store *store, ridge_stored *entry)
{
    entry->newer = NULL;
    entry->older = store->newest;
    *(store->newest ? &store->newest->newer : &store->oldest) = entry;
    store->newest = entry;
}

static void evict_oldest(ridge_store *store)
{
    ridge_stored *entry = store->oldest;
    ridge_stored **link = bucket_of(store, ridge_stored_key(entry), entry->key_bytes);
    while (*link != entry)
        link = &(*link)->next_in_bucket;
    *link = entry->next_in_bucket;
    store->oldest = entry->newer;
    *(entry->newer ? &entry->newer->older : &store->newest) = NULL;
    store->bytes -= entry_bytes(entry->key_bytes, entry->n_values);
    free(entry);
}

void ridge_store_clear(ridge_store *store)
{
    while (store->oldest)
        evict_oldest(store);
}

void ridge_store_release(ridge_store *store)
{
    ridge_store_clear(store);
    free(store->buckets);
    *store = (ridge_store){0};
}

ridge_stored *ridge_store_find(const ridge_store *store, const void *key, size_t key_bytes)
{
    ridge_stored *entry = *bucket_of(store, key, key_bytes);
    while (entry && (entry->key_bytes != key_bytes || memcmp(ridge_stored_key(entry), key, key_bytes) != 0))
        entry = entry->next_in_bucket;
    return entry;
}

void ridge_store_touch(ridge_store *store, ridge_stored *entry)
{
    leave_order(store, entry);
    join_order(store, entry);
}

ridge_status ridge_store_add(ridge_stored **out, ridge_store *store, const void *key, size_t key_bytes,
                             size_t n_values, ridge_error *err)
{
    *out = NULL;
    size_t bytes = entry_bytes(key_bytes, n_values);
    if (bytes > store->most_bytes)
        return RIDGE_OK;
    while (store->oldest && bytes > store->most_bytes - store->bytes)
        evict_oldest(store);
    ridge_stored *entry = malloc(bytes);
    if (!entry)
        return ridge_out_of_memory(err);
    ridge_stored **bucket = bucket_of(store, key, key_bytes);
    *entry = (ridge_stored){.next_in_bucket = *bucket, .key_bytes = key_bytes, .n_values = n_values};
    memcpy(entry->values + n_values, key, key_bytes);
    join_order(store, entry);
    store->bytes += bytes;
    *out = *bucket = entry;
    return RIDGE_OK;
}
