#include "models/tokenizer/map.h"

#include "kernels/core/common.h"

#include <stdlib.h>

ridge_status ridge_map_put(ridge_map *map, ridge_map_slot entry, ridge_error *err)
{
    if (2 * map->count >= map->capacity) {
        ridge_map larger = {.count = map->count, .capacity = ridge_max(64, 2 * map->capacity)};
        larger.slots = calloc(larger.capacity, sizeof *larger.slots);
        if (!larger.slots)
            return ridge_out_of_memory(err);
        for (size_t i = 0; i < map->capacity; i++)
            if (map->slots[i].key)
                *ridge_map_probe(&larger, map->slots[i].key) = map->slots[i];
        free(map->slots);
        *map = larger;
    }
    ridge_map_slot *slot = ridge_map_probe(map, entry.key);
    map->count += !slot->key;
    *slot = entry;
    return RIDGE_OK;
}
