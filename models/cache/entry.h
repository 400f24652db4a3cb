/* One entry of the cache: a model's weights, packed as they lie in memory.
 *
 *   | header | chunks, end to end | a checksum of 16 bytes for each chunk |
 *
 * A chunk is up to 1 MiB of one matrix or vector, in the order of the manifest. The file holds no shapes or
 * offsets, since the key decides them, so nothing that it says is ever used as a size. */
#ifndef RIDGE_CACHE_ENTRY_H
#define RIDGE_CACHE_ENTRY_H

#include "models/manifest.h"

typedef struct {
    char magic[8];
    uint64_t version;
    char key[64];
    char model[304], recipe[128]; /* for people */
} ridge_cache_header;
_Static_assert(sizeof(ridge_cache_header) == 512, "as stored");

/* False unless the file starts with a header of this version. Its names then end with a NUL. */
bool ridge_cache_read_header(ridge_cache_header *out, int fd);

/* A model whose memory has been laid out, and its place in the cache. */
typedef struct {
    ridge_ctx *ctx;
    const ridge_manifest *manifest;
    const ridge_progress *progress;
    const char *key, *path;
} ridge_cache_entry;

/* The size of its file. */
uint64_t ridge_cache_entry_bytes(const ridge_cache_entry *entry);

/* Fills the model's memory, on the context's threads. RIDGE_NOT_FOUND if there is no file. After any failure
 * the memory is zeroed again. */
ridge_status ridge_cache_entry_read(const ridge_cache_entry *entry, ridge_error *err);

/* The file appears whole or not at all. */
ridge_status ridge_cache_entry_write(const ridge_cache_entry *entry, ridge_error *err);

#endif
