#include "roofline/nodes.h"

#include "kernels/core/common.h"
#include "kernels/core/memory.h"
#include "roofline/machine.h"

#include <assert.h>

const char *ridge_numa_name(ridge_numa policy)
{
    static const char *const names[RIDGE_NUMA_END] = {"auto", "none", "bind", "interleave", "shard"};
    return (unsigned)policy < RIDGE_NUMA_END ? names[policy] : NULL;
}

bool ridge_machine_has_node(const ridge_machine *machine, unsigned node)
{
    for (size_t i = 0; i < machine->info.allowed_cpus; i++)
        if (machine->cpus[i].node == node)
            return true;
    return false;
}

void ridge_machine_keep_node(ridge_machine *machine, unsigned node)
{
    assert(ridge_machine_has_node(machine, node));
    ridge_machine_info *info = &machine->info;
    size_t count = info->allowed_cpus;
    info->allowed_cpus = info->allowed_cores = 0;
    for (size_t i = 0; i < count; i++) {
        if (machine->cpus[i].node != node)
            continue;
        info->allowed_cores += machine->cpus[i].sibling == 0;
        machine->cpus[info->allowed_cpus++] = machine->cpus[i];
    }
    size_t performance_cores = machine->cpus[0].node_cores;
    info->default_threads =
        ridge_min(info->default_threads, performance_cores ? performance_cores : info->allowed_cores);
}

ridge_numa ridge_numa_prepare(ridge_machine *machine, ridge_numa policy)
{
    const ridge_machine_cpu *cpus = machine->cpus;
    size_t count = machine->info.allowed_cpus;
    if (policy == RIDGE_NUMA_BIND) {
        size_t first = 0;
        while (first < count && !hwloc_bitmap_isset(machine->memory_nodes, cpus[first].node))
            first++;
        ridge_machine_keep_node(machine, cpus[first < count ? first : 0].node);
    }
    if (policy != RIDGE_NUMA_AUTO)
        return policy;
    for (size_t i = 1; i < count && !machine->has_memory_policy; i++)
        if (cpus[i].node != cpus[0].node)
            return RIDGE_NUMA_SHARD;
    return RIDGE_NUMA_NONE;
}

unsigned ridge_home_node(const ridge_placement *placement, size_t thread)
{
    hwloc_const_nodeset_t allowed = placement->machine->memory_nodes;
    unsigned own = placement->node_of[thread];
    return hwloc_bitmap_isset(allowed, own) ? own : (unsigned)hwloc_bitmap_first(allowed);
}

ridge_shard ridge_next_shard(size_t *thread, const ridge_placement *placement, ridge_parts matrix,
                             size_t page_bytes)
{
    unsigned node = ridge_home_node(placement, *thread);
    const char *begin = ridge_share_of(matrix, *thread, placement->threads).data;
    while (*thread < placement->threads && ridge_home_node(placement, *thread) == node)
        ++*thread;
    ridge_span last = ridge_share_of(matrix, *thread - 1, placement->threads);
    const char *end = (const char *)last.data + last.bytes;
    begin -= (uintptr_t)begin % page_bytes;
    end -= (uintptr_t)end % page_bytes;
    return (ridge_shard){{begin, (size_t)(end - begin)}, node};
}
