#include "roofline/machine.h"

#include "kernels/core/common.h"
#include "roofline/cgroup.h"
#include "roofline/system.h"

#include <errno.h>
#include <hwloc/glibc-sched.h>
#include <math.h>
#include <numa.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *ridge_level_name(ridge_level level)
{
    static const char *const names[RIDGE_LEVEL_END] = {"L1", "L2", "L3", "DRAM"};
    return (unsigned)level < RIDGE_LEVEL_END ? names[level] : "unknown";
}

const char *ridge_switch_name(ridge_switch value)
{
    return value == RIDGE_ON ? "on" : value == RIDGE_OFF ? "off" : "unknown";
}

/* What hwloc says of a kind of core under a name, or "". */
static const char *kind_info(hwloc_topology_t topology, int kind, const char *name)
{
    unsigned count = 0;
    struct hwloc_info_s *infos = NULL;
    if (kind >= 0 && hwloc_cpukinds_get_info(topology, (unsigned)kind, NULL, NULL, &count, &infos, 0) == 0)
        for (unsigned i = 0; i < count; i++)
            if (strcmp(infos[i].name, name) == 0)
                return infos[i].value;
    return "";
}

static double kind_speed(hwloc_topology_t topology, int kind)
{
    double capacity = strtod(kind_info(topology, kind, "LinuxCapacity"), NULL);
    return capacity > 0 ? capacity : strtod(kind_info(topology, kind, "FrequencyMaxMHz"), NULL);
}

/* hwloc also makes a kind of the few cores that boost a little higher than their equals. So a core is an
 * efficiency core only if it says so, or if it is much slower than the fastest. */
static bool is_efficiency(hwloc_topology_t topology, hwloc_obj_t cpu)
{
    int kinds = hwloc_cpukinds_get_nr(topology, 0);
    int kind = hwloc_cpukinds_get_by_cpuset(topology, cpu->cpuset, 0);
    const char *type = kind_info(topology, kind, "CoreType");
    if (*type)
        return kinds > 1 && strcmp(type, "IntelAtom") == 0;
    double speed = kind_speed(topology, kind), fastest = 0;
    for (int other = 0; other < kinds; other++)
        fastest = fmax(fastest, kind_speed(topology, other));
    return speed > 0 && speed < 0.8 * fastest;
}

static int compare(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_cpus(const void *left, const void *right)
{
    const ridge_machine_cpu *a = left, *b = right;
    const int keys[] = {compare(a->sibling, b->sibling), compare(a->efficiency, b->efficiency),
                        compare(b->node_cores, a->node_cores), compare(a->node, b->node)};
    for (size_t i = 0; i < RIDGE_COUNT(keys); i++)
        if (keys[i])
            return keys[i];
    return compare(a->object->logical_index, b->object->logical_index);
}

/* Counts all CPUs and cores, and lists the allowed CPUs. hwloc gives a core's CPUs one after another. */
static void list_cpus(ridge_machine *machine, hwloc_const_cpuset_t allowed)
{
    hwloc_topology_t topology = machine->topology;
    ridge_machine_info *info = &machine->info;
    hwloc_obj_t last_core = NULL;
    unsigned sibling = 0;
    for (hwloc_obj_t object = NULL; (object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, object));) {
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, object);
        ridge_machine_cpu cpu = {.object = object,
                                 .core = core ? core : object,
                                 .node = (unsigned)hwloc_bitmap_first(object->nodeset),
                                 .efficiency = is_efficiency(topology, object)};
        if (cpu.core != last_core) {
            last_core = cpu.core;
            sibling = 0;
            info->cores++;
            info->efficiency_cores += cpu.efficiency;
        }
        if (hwloc_bitmap_isset(allowed, object->os_index)) {
            cpu.sibling = sibling++;
            info->allowed_cores += cpu.sibling == 0;
            machine->cpus[info->allowed_cpus++] = cpu;
        }
    }
}

/* Sorts the allowed CPUs, and returns how many performance cores they have. */
static size_t order_cpus(ridge_machine *machine)
{
    ridge_machine_cpu *cpus = machine->cpus;
    size_t count = machine->info.allowed_cpus, performance_cores = 0;
    for (size_t i = 0; i < count; i++) {
        if (cpus[i].sibling || cpus[i].efficiency)
            continue;
        performance_cores++;
        for (size_t j = 0; j < count; j++)
            cpus[j].node_cores += cpus[j].node == cpus[i].node;
    }
    qsort(cpus, count, sizeof *cpus, compare_cpus);
    return performance_cores;
}

hwloc_obj_t ridge_machine_cache(const ridge_machine *machine, const ridge_machine_cpu *cpu, ridge_level level)
{
    static const hwloc_obj_type_t types[RIDGE_LEVEL_DRAM] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                                             HWLOC_OBJ_L3CACHE};
    return hwloc_get_ancestor_obj_by_type(machine->topology, types[level], cpu->object);
}

static void describe_caches(ridge_machine *machine)
{
    for (ridge_level level = 0; level < RIDGE_LEVEL_DRAM; level++) {
        hwloc_obj_t cache = ridge_machine_cache(machine, &machine->cpus[0], level);
        if (!cache)
            continue;
        machine->info.caches[level].bytes = cache->attr->cache.size;
        hwloc_obj_t other = hwloc_get_obj_by_depth(machine->topology, cache->depth, 0);
        for (; other; other = other->next_cousin)
            machine->info.caches[level].count += other->attr->cache.size == cache->attr->cache.size;
    }
}

static bool match_hypervisor(void *arg, char *line)
{
    if (strncmp(line, "flags", strlen("flags")) != 0)
        return false;
    *(ridge_switch *)arg = ridge_system_lists(line, " ", "hypervisor") ? RIDGE_ON : RIDGE_OFF;
    return true;
}

static void describe_processor(ridge_machine *machine)
{
    ridge_machine_info *info = &machine->info;
    strcpy(info->model, "unknown");
    strcpy(info->microcode, "unknown");
    ridge_system_text(info->microcode, sizeof info->microcode, machine->root, "proc/cpuinfo", "microcode");
    ridge_system_scan(machine->root, "proc/cpuinfo", match_hypervisor, &info->hypervisor);
    if (ridge_system_text(info->model, sizeof info->model, machine->root, "proc/cpuinfo", "model name"))
        return;
    /* Arm gives numbers in place of a name. */
    char maker[16], part[16];
    if (ridge_system_text(maker, sizeof maker, machine->root, "proc/cpuinfo", "CPU implementer") &&
        ridge_system_text(part, sizeof part, machine->root, "proc/cpuinfo", "CPU part"))
        snprintf(info->model, sizeof info->model, "Arm implementer %s, part %s", maker, part);
}

static size_t count_objects(hwloc_topology_t topology, hwloc_obj_type_t type)
{
    int count = hwloc_get_nbobjs_by_type(topology, type);
    return count > 0 ? (size_t)count : 0;
}

static ridge_status describe(ridge_machine *machine, hwloc_const_cpuset_t allowed, ridge_error *err)
{
    ridge_machine_info *info = &machine->info;
    info->packages = count_objects(machine->topology, HWLOC_OBJ_PACKAGE);
    info->nodes = count_objects(machine->topology, HWLOC_OBJ_NUMANODE);
    info->cpus = count_objects(machine->topology, HWLOC_OBJ_PU);
    machine->cpus = calloc(info->cpus + 1, sizeof *machine->cpus);
    machine->memory_nodes = hwloc_bitmap_alloc_full();
    if (!machine->cpus || !machine->memory_nodes)
        return ridge_out_of_memory(err);
    list_cpus(machine, allowed);
    if (info->allowed_cpus == 0)
        return ridge_fail(err, RIDGE_SYSTEM, "the topology has no CPU that this process may use");
    if (count_objects(machine->topology, HWLOC_OBJ_CORE))
        info->smt = info->cpus > info->cores ? RIDGE_ON : RIDGE_OFF;

    size_t cores = order_cpus(machine);
    cores = ridge_min(cores ? cores : info->allowed_cores, RIDGE_MAX_THREADS);
    info->quota_cpus = ridge_cgroup_quota(machine->root);
    info->default_threads = (size_t)fmax(1, fmin((double)cores, info->quota_cpus));
    describe_caches(machine);
    describe_processor(machine);
    return RIDGE_OK;
}

ridge_status ridge_machine_adopt(ridge_machine **out, hwloc_topology_t topology, hwloc_const_cpuset_t allowed,
                                 const char *root, ridge_error *err)
{
    ridge_machine *machine = calloc(1, sizeof *machine);
    if (!machine) {
        hwloc_topology_destroy(topology);
        return ridge_out_of_memory(err);
    }
    machine->topology = topology;
    machine->root = root;
    ridge_status status = describe(machine, allowed, err);
    if (status != RIDGE_OK) {
        ridge_machine_free(machine);
        return status;
    }
    *out = machine;
    return RIDGE_OK;
}

/* The topology includes what a cpuset forbids, so that the machine is described whole. */
static ridge_status load_topology(hwloc_topology_t *out, ridge_error *err)
{
    if (hwloc_topology_init(out) != 0)
        return ridge_out_of_memory(err);
    if (hwloc_topology_set_flags(*out, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
        hwloc_topology_load(*out) == 0)
        return RIDGE_OK;
    ridge_error_set(err, RIDGE_SYSTEM, "hwloc cannot read the machine's topology: %s", strerror(errno));
    hwloc_topology_destroy(*out);
    return RIDGE_SYSTEM;
}

/* Follows numactl --membind and a cpuset's memory nodes. */
static void read_memory_policy(ridge_machine *machine)
{
    struct bitmask *nodes = numa_available() < 0 ? NULL : numa_get_membind();
    if (!nodes)
        return;
    for (int node = 0; node <= numa_max_node(); node++)
        if (!numa_bitmask_isbitset(nodes, (unsigned)node))
            hwloc_bitmap_clr(machine->memory_nodes, (unsigned)node);
    numa_bitmask_free(nodes);
    int mode;
    machine->has_memory_policy = get_mempolicy(&mode, NULL, 0, NULL, 0) == 0 && mode != MPOL_DEFAULT;
}

ridge_status ridge_machine_open(ridge_machine **out, ridge_error *err)
{
    cpu_set_t affinity[RIDGE_COUNT((*out)->affinity)];
    if (sched_getaffinity(0, sizeof affinity, affinity) != 0)
        return ridge_fail(err, RIDGE_SYSTEM, "cannot read the CPU affinity: %s", strerror(errno));
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    if (!allowed)
        return ridge_out_of_memory(err);

    hwloc_topology_t topology;
    ridge_status status = load_topology(&topology, err);
    if (status == RIDGE_OK) {
        hwloc_cpuset_from_glibc_sched_affinity(topology, allowed, affinity, sizeof affinity);
        status = ridge_machine_adopt(out, topology, allowed, "", err);
    }
    hwloc_bitmap_free(allowed);
    if (status == RIDGE_OK) {
        memcpy((*out)->affinity, affinity, sizeof affinity);
        read_memory_policy(*out);
    }
    return status;
}

void ridge_machine_free(ridge_machine *machine)
{
    if (!machine)
        return;
    hwloc_topology_destroy(machine->topology);
    hwloc_bitmap_free(machine->memory_nodes);
    free(machine->cpus);
    free(machine);
}

const ridge_machine_info *ridge_machine_describe(const ridge_machine *machine)
{
    return &machine->info;
}
