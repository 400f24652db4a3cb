/* The inside of a machine, and a way for tests to make one up. */
#ifndef RIDGE_ROOFLINE_MACHINE_H
#define RIDGE_ROOFLINE_MACHINE_H

#include <ridge/machine.h>

#include <hwloc.h>
#include <sched.h>

typedef struct {
    hwloc_obj_t object;  /* hwloc's processing unit */
    hwloc_obj_t core;    /* the same, if hwloc shows no cores */
    unsigned node;       /* the system's number for the nearest NUMA node */
    unsigned sibling;    /* allowed CPUs before it on its core */
    unsigned node_cores; /* allowed performance cores on its node */
    bool efficiency;
} ridge_machine_cpu;

struct ridge_machine {
    ridge_machine_info info;
    const char *root; /* prefixed to every path in /proc and /sys */
    hwloc_topology_t topology;
    hwloc_nodeset_t memory_nodes; /* where the memory policy lets this process allocate */
    bool has_memory_policy;       /* one of its own, as numactl sets */
    ridge_machine_cpu *cpus;      /* the allowed ones, in the order that threads take them */
    cpu_set_t affinity[8];        /* the caller's at the start; Linux has at most 8,192 CPUs */
};

/* Describes a loaded topology, of which the process may use the allowed CPUs. The machine owns the topology
 * from here on, even on failure, and borrows root. */
ridge_status ridge_machine_adopt(ridge_machine **out, hwloc_topology_t topology, hwloc_const_cpuset_t allowed,
                                 const char *root, ridge_error *err);

/* The data cache of that level which serves a CPU, or NULL. */
hwloc_obj_t ridge_machine_cache(const ridge_machine *machine, const ridge_machine_cpu *cpu,
                                ridge_level level);

#endif
