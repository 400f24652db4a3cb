/* A hash table from pairs of numbers to pairs of numbers. Start from a zeroed struct; free slots. */
#ifndef RIDGE_TOKENIZER_MAP_H
#define RIDGE_TOKENIZER_MAP_H

#include <ridge/error.h>

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key; /* 0 in a free slot */
    int32_t number, id;
} ridge_map_slot;

typedef struct {
    ridge_map_slot *slots;
    size_t count, capacity; /* capacity is at least twice count */
} ridge_map;

/* Neither number may be negative. */
static inline uint64_t ridge_map_key(int32_t first, int32_t second)
{
    return (uint64_t)first * 0x100000000U + (uint64_t)second + 1;
}

/* The slot that holds key, or the free one where it belongs. */
static inline ridge_map_slot *ridge_map_probe(const ridge_map *map, uint64_t key)
{
    size_t at = (size_t)((key * 0x9e3779b97f4a7c15U >> 32) * map->capacity >> 32);
    while (map->slots[at].key && map->slots[at].key != key)
        at = at + 1 < map->capacity ? at + 1 : 0;
    return &map->slots[at];
}

static inline const ridge_map_slot *ridge_map_find(const ridge_map *map, uint64_t key)
{
    const ridge_map_slot *slot = map->count ? ridge_map_probe(map, key) : NULL;
    return slot && slot->key ? slot : NULL;
}

/* Makes room for count entries in all. */
ridge_status ridge_map_reserve(ridge_map *map, size_t count, ridge_error *err);

/* Adds an entry, or replaces the one with its key. */
ridge_status ridge_map_put(ridge_map *map, ridge_map_slot entry, ridge_error *err);

#endif
