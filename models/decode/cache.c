#include "models/decode/cache.h"

#include "kernels/core/common.h"

#include <assert.h>
#include <string.h>

static size_t pages_for(size_t tokens)
{
    return ridge_div_up(tokens, RIDGE_PAGE);
}

void ridge_cache_lay_out(ridge_cache *cache, ridge_arena *arena, bool with_pages)
{
    size_t pages = cache->slots * cache->slot_pages, bytes;
    if (__builtin_mul_overflow(pages * cache->layers, cache->kv.page_bytes, &bytes))
        bytes = SIZE_MAX;
    cache->kv.pages = with_pages ? ridge_arena_take(arena, bytes) : NULL;
    cache->tables = ridge_arena_take(arena, pages * sizeof *cache->tables);
    cache->holders = ridge_arena_take(arena, pages * sizeof *cache->holders);
    cache->spare = ridge_arena_take(arena, pages * sizeof *cache->spare);
    cache->lengths = ridge_arena_take(arena, cache->slots * sizeof *cache->lengths);
    /* Lowest on top, so that a lone sequence lies in order. */
    for (cache->n_spare = 0; cache->spare && cache->n_spare < pages; cache->n_spare++)
        cache->spare[cache->n_spare] = (uint32_t)(pages - 1 - cache->n_spare);
}

static uint32_t take_page(ridge_cache *cache)
{
    assert(cache->n_spare > 0);
    uint32_t page = cache->spare[--cache->n_spare];
    cache->holders[page] = 1;
    return page;
}

static void drop_page(ridge_cache *cache, uint32_t page)
{
    if (--cache->holders[page] == 0)
        cache->spare[cache->n_spare++] = page;
}

static uint32_t copy_page(ridge_cache *cache, uint32_t page)
{
    uint32_t copy = take_page(cache);
    size_t bytes = cache->kv.page_bytes;
    for (size_t layer = 0; cache->kv.pages && layer < cache->layers; layer++) {
        char *pages = (char *)cache->kv.pages + layer * ridge_cache_layer_bytes(cache);
        memcpy(pages + copy * bytes, pages + page * bytes, bytes);
    }
    drop_page(cache, page);
    return copy;
}

void ridge_cache_claim(ridge_cache *cache, size_t slot, size_t begin, size_t end)
{
    uint32_t *table = ridge_cache_table(cache, slot);
    size_t held = pages_for(cache->lengths[slot]), needed = pages_for(end);
    for (; held > needed; held--)
        drop_page(cache, table[held - 1]);
    for (size_t i = begin / RIDGE_PAGE; begin < end && i < held; i++)
        if (cache->holders[table[i]] > 1)
            table[i] = copy_page(cache, table[i]);
    for (; held < needed; held++)
        table[held] = take_page(cache);
    cache->lengths[slot] = end;
}

void ridge_cache_fork(ridge_cache *cache, size_t to, size_t from, size_t length)
{
    size_t kept = to == from ? length : 0;
    ridge_cache_claim(cache, to, kept, kept);
    for (size_t i = 0; to != from && i < pages_for(length); i++) {
        uint32_t page = ridge_cache_table(cache, from)[i];
        ridge_cache_table(cache, to)[i] = page;
        cache->holders[page]++;
    }
    cache->lengths[to] = length;
}

ridge_kv ridge_cache_layer(const ridge_cache *cache, size_t layer)
{
    ridge_kv kv = cache->kv;
    kv.pages = kv.pages ? (char *)kv.pages + layer % cache->layers * ridge_cache_layer_bytes(cache) : NULL;
    if (kv.key_scales) {
        kv.key_scales += layer * kv.heads * kv.head_dim;
        kv.key_offsets += layer * cache->offset_tiles * kv.heads * kv.head_dim;
    }
    return kv;
}
