/* What this machine is, how much of it this process may use, and where threads go.
 *
 *     ridge_machine_open(&machine, err);
 *     ridge_machine_place(&placement, machine, 0, err);
 *     ridge_placement_apply(&options, &placement);
 *     ridge_ctx_create(&ctx, &options, err);
 *
 * What cannot be found out is NaN in a double, 0 in a size, "unknown" in a string, or RIDGE_UNKNOWN. */
#ifndef RIDGE_MACHINE_H
#define RIDGE_MACHINE_H

#include <ridge/ctx.h>

typedef struct ridge_machine ridge_machine;

/* Where data can come from. The caches are the levels before RIDGE_LEVEL_DRAM. */
typedef enum {
    RIDGE_LEVEL_L1,
    RIDGE_LEVEL_L2,
    RIDGE_LEVEL_L3,
    RIDGE_LEVEL_DRAM,
    RIDGE_LEVEL_END,
} ridge_level;

/* "L1", "L2", "L3" or "DRAM". */
const char *ridge_level_name(ridge_level level);

typedef enum {
    RIDGE_UNKNOWN,
    RIDGE_OFF,
    RIDGE_ON,
} ridge_switch;

/* "unknown", "off" or "on". */
const char *ridge_switch_name(ridge_switch value);

/* A CPU is a hardware thread; a core has one or more. */
typedef struct {
    char model[128], microcode[32];
    ridge_switch hypervisor; /* under one, the topology and SMT are only what it chooses to show */
    ridge_switch smt;
    size_t packages, nodes, cores, cpus;
    size_t efficiency_cores; /* 0 unless the cores are of several kinds */
    /* The data caches of a performance core: the size of one, and how many such the machine has. */
    struct {
        size_t bytes, count;
    } caches[RIDGE_LEVEL_DRAM];
    size_t allowed_cpus, allowed_cores; /* under this process's affinity and cpuset */
    double quota_cpus;                  /* the tightest cgroup's CPU time a second; INFINITY if unlimited */
    size_t default_threads;             /* allowed performance cores, within the quota; at least 1 */
} ridge_machine_info;

/* Looks at the machine, and remembers the calling thread's affinity: so call it before pinning anything. */
ridge_status ridge_machine_open(ridge_machine **out, ridge_error *err);
void ridge_machine_free(ridge_machine *machine);

const ridge_machine_info *ridge_machine_describe(const ridge_machine *machine);

/* Gives the calling thread the affinity that it had at ridge_machine_open(). Child processes inherit a pin,
 * so call this in the child, or before starting it. It is safe between fork() and exec(). */
ridge_status ridge_machine_unpin(const ridge_machine *machine, ridge_error *err);

/* Where a context's memory goes: see <ridge/numa.h>. */
typedef enum {
    RIDGE_NUMA_AUTO,
    RIDGE_NUMA_NONE,       /* wherever the system puts it */
    RIDGE_NUMA_BIND,       /* on one node, with all the threads */
    RIDGE_NUMA_INTERLEAVE, /* page by page, over the threads' nodes */
    RIDGE_NUMA_SHARD,      /* each thread's share of every matrix on that thread's node */
    RIDGE_NUMA_END,
} ridge_numa;

typedef struct {
    const ridge_machine *machine;
    size_t threads;
    unsigned cpu_of[RIDGE_MAX_THREADS]; /* for each thread, the system's number for its CPU */
    /* How many different ones the threads use. */
    size_t cpus, cores, efficiency_cores, nodes;
    size_t cache_bytes[RIDGE_LEVEL_DRAM]; /* summed over the caches that the threads use */
    bool remote_memory;              /* the memory policy keeps some thread from allocating on its own node */
    bool refused[RIDGE_MAX_THREADS]; /* set for a thread that the system would not pin */
    unsigned node_of[RIDGE_MAX_THREADS]; /* for each thread, the system's number for its NUMA node */
    ridge_numa numa;                     /* the policy in force */
    int numa_refusal;                    /* errno, if the system refused to place memory */
} ridge_placement;

/* Chooses CPUs for that many threads, or for default_threads if it is 0. Performance cores come first, one
 * NUMA node after another; then efficiency cores; then SMT siblings; then the same CPUs again. */
ridge_status ridge_machine_place(ridge_placement *out, const ridge_machine *machine, size_t threads,
                                 ridge_error *err);

/* Sets the options for threads, so that ridge_ctx_create() pins every thread, the caller's
 * too. The placement must stay where it is until that has returned. */
void ridge_placement_apply(ridge_ctx_options *options, ridge_placement *placement);

/* Pins the calling thread where the placement puts a thread: 0, to undo ridge_machine_unpin(). */
void ridge_placement_pin(ridge_placement *placement, size_t thread);

#endif
