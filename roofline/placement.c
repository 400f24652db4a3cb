#include "roofline/machine.h"

#include "kernels/core/common.h"

#include <errno.h>
#include <string.h>

/* Adds the resources of the machine's CPU at index that none of those before it has. */
static void count_resources(ridge_placement *placement, size_t index)
{
    const ridge_machine *machine = placement->machine;
    const ridge_machine_cpu *cpu = &machine->cpus[index];
    placement->cores += cpu->sibling == 0;
    placement->efficiency_cores += cpu->sibling == 0 && cpu->efficiency;
    placement->remote_memory |= !hwloc_bitmap_isset(machine->memory_nodes, cpu->node);

    size_t first = 0;
    while (machine->cpus[first].node != cpu->node)
        first++;
    placement->nodes += first == index;

    for (ridge_level level = 0; level < RIDGE_LEVEL_DRAM; level++) {
        hwloc_obj_t cache = ridge_machine_cache(machine, cpu, level);
        for (first = 0; ridge_machine_cache(machine, &machine->cpus[first], level) != cache;)
            first++;
        if (cache && first == index)
            placement->cache_bytes[level] += cache->attr->cache.size;
    }
}

ridge_status ridge_machine_place(ridge_placement *out, const ridge_machine *machine, size_t threads,
                                 ridge_error *err)
{
    if (threads > RIDGE_MAX_THREADS)
        return ridge_fail(err, RIDGE_INVALID, "%zu threads asked for; the most is %d", threads,
                          RIDGE_MAX_THREADS);
    *out = (ridge_placement){.machine = machine,
                             .threads = threads ? threads : machine->info.default_threads,
                             .numa = RIDGE_NUMA_NONE};
    out->cpus = ridge_min(out->threads, machine->info.allowed_cpus);
    for (size_t thread = 0; thread < out->threads; thread++) {
        const ridge_machine_cpu *cpu = &machine->cpus[thread % machine->info.allowed_cpus];
        out->cpu_of[thread] = cpu->object->os_index;
        out->node_of[thread] = cpu->node;
    }
    for (size_t index = 0; index < out->cpus; index++)
        count_resources(out, index);
    return RIDGE_OK;
}

void ridge_placement_pin(ridge_placement *placement, size_t thread)
{
    const ridge_machine *machine = placement->machine;
    hwloc_const_cpuset_t cpu = machine->cpus[thread % placement->cpus].object->cpuset;
    placement->refused[thread] = hwloc_set_cpubind(machine->topology, cpu, HWLOC_CPUBIND_THREAD) != 0;
}

static void start_thread(void *placement, size_t thread)
{
    ridge_placement_pin(placement, thread);
}

void ridge_placement_apply(ridge_ctx_options *options, ridge_placement *placement)
{
    options->threads = placement->threads;
    options->thread_start = start_thread;
    options->thread_user = placement;
    options->thread_nodes = placement->node_of;
}

/* The system call itself, since hwloc would allocate. */
ridge_status ridge_machine_unpin(const ridge_machine *machine, ridge_error *err)
{
    if (sched_setaffinity(0, sizeof machine->affinity, machine->affinity) != 0)
        return ridge_fail(err, RIDGE_SYSTEM, "cannot restore the CPU affinity: %s", strerror(errno));
    return RIDGE_OK;
}
