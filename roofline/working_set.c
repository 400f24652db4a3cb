/* How much to read so that one level of memory serves it. */
#include "roofline/bandwidth.h"

#include "kernels/core/common.h"

#include <math.h>

enum {
    MIB = 1 << 20,
    PAGE_BYTES = 4096,
};

ridge_status ridge_working_set(size_t *out, const ridge_placement *placement, ridge_level level,
                               double available_bytes, ridge_error *err)
{
    if ((unsigned)level >= RIDGE_LEVEL_END)
        return ridge_fail(err, RIDGE_INVALID, "unknown level of memory %d", (int)level);
    size_t nearer = 0; /* all the caches before the level */
    for (ridge_level cache = 0; cache < level; cache++)
        nearer += placement->cache_bytes[cache];

    size_t bytes;
    if (level == RIDGE_LEVEL_DRAM) {
        bytes = (size_t)fmin((double)ridge_max(16 * nearer, 512 * MIB), available_bytes / 2);
        if (bytes < ridge_max(4 * nearer, 64 * MIB))
            return ridge_fail(err, RIDGE_NO_MEMORY,
                              "%.2f GB of available memory is too little to measure DRAM past the caches",
                              available_bytes / 1e9);
    } else if (placement->cache_bytes[level] == 0) {
        return ridge_fail(err, RIDGE_NOT_FOUND, "this machine shows no %s cache", ridge_level_name(level));
    } else {
        /* Well past the nearer caches, and well within this one, of which other guests may hold a part. */
        bytes = nearer + placement->cache_bytes[level] / 2;
        bytes = nearer ? ridge_min(bytes, 8 * nearer) : bytes;
    }
    *out = ridge_max(bytes / placement->threads / PAGE_BYTES, 1) * PAGE_BYTES * placement->threads;
    return RIDGE_OK;
}
