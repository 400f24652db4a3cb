/* The KV cache: one pool of pages, allocated once, and a page table for each slot.
 *
 * A page number stands for that page in every layer. Slots that were forked share pages until one writes. The
 * pool has a full context for every slot, so it cannot run out. */
#ifndef RIDGE_DECODE_CACHE_H
#define RIDGE_DECODE_CACHE_H

#include <ridge/attention.h>

#include "kernels/core/memory.h"

typedef struct {
    ridge_kv kv; /* the first layer's; its pages are NULL in a dry run */
    size_t layers, slots, slot_pages;
    uint32_t *tables;  /* [slots, slot_pages] */
    size_t *lengths;   /* of each slot, in tokens */
    uint32_t *holders; /* of each page */
    uint32_t *spare;   /* a stack of the pages that no slot holds */
    size_t n_spare;
    size_t offset_tiles; /* rows of kv.key_offsets for each of the model's layers */
} ridge_cache;

/* Takes the cache's memory from an arena, in either of its phases, and leaves the cache empty. The caller
 * sets kv and the three sizes first. */
void ridge_cache_lay_out(ridge_cache *cache, ridge_arena *arena, bool with_pages);

/* Sets a slot's length to end, and makes the positions from begin on its own to write. begin is at most its
 * length before. What the slot held below end is kept. */
void ridge_cache_claim(ridge_cache *cache, size_t slot, size_t begin, size_t end);

/* length is at most that of `from`. */
void ridge_cache_fork(ridge_cache *cache, size_t to, size_t from, size_t length);

static inline size_t ridge_cache_layer_bytes(const ridge_cache *cache)
{
    return cache->slots * cache->slot_pages * cache->kv.page_bytes;
}

static inline uint32_t *ridge_cache_table(const ridge_cache *cache, size_t slot)
{
    return cache->tables + slot * cache->slot_pages;
}

/* For a layer of the model. If the cache has one layer, they all share its pages. */
ridge_kv ridge_cache_layer(const ridge_cache *cache, size_t layer);

#endif
