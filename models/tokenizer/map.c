#include "models/tokenizer/map.h"

#include "kernels/core/common.h"

#include <stdlib.h>

ridge_status ridge_map_reserve(ridge_map *map, size_t count, ridge_error *err)
{
    if (2 * count <= map->capacity)
        return RIDGE_OK;
    ridge_map larger = {.count = map->count, .capacity = 2 * ridge_max(count, map->capacity)};
    larger.slots = larger.capacity <= UINT32_MAX ? calloc(larger.capacity, sizeof *larger.slots) : NULL;
    if (!larger.slots)
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *ridge_map_probe(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return RIDGE_OK;
}

ridge_status ridge_map_put(ridge_map *map, ridge_map_slot entry, ridge_error *err)
{
    RIDGE_TRY(ridge_map_reserve(map, map->count + 1, err));
    ridge_map_slot *slot = ridge_map_probe(map, entry.key);
    map->count += !slot->key;
    *slot = entry;
    return RIDGE_OK;
}
