/* Where memory goes on a machine of several NUMA nodes.
 *
 *     ridge_machine_open(&machine, err);
 *     ridge_numa policy = ridge_numa_prepare(machine, RIDGE_NUMA_AUTO);
 *     ridge_machine_place(&placement, machine, 0, err);
 *     ridge_placement_apply(&options, &placement);
 *     ridge_numa_apply(&options, &placement, policy, err);
 *     ridge_ctx_create(&ctx, &options, err); */
#ifndef RIDGE_NUMA_H
#define RIDGE_NUMA_H

#include <ridge/machine.h>

/* Nodes have the system's numbers, which are below this. */
#define RIDGE_MAX_NODES 1024

/* "auto", "none", "bind", "interleave" or "shard"; NULL for RIDGE_NUMA_END. */
const char *ridge_numa_name(ridge_numa policy);

/* Whether the process may use a CPU on that node. */
bool ridge_machine_has_node(const ridge_machine *machine, unsigned node);

/* Forgets the CPUs of all other nodes. Call it before placing threads, and for a node that the machine has.
 */
void ridge_machine_keep_node(ridge_machine *machine, unsigned node);

/* Returns the policy, with RIDGE_NUMA_AUTO made SHARD if the allowed CPUs are on several nodes and the
 * process has no memory policy of its own, and otherwise NONE. For BIND, it keeps the node with the most
 * cores among those whose memory is allowed. */
ridge_numa ridge_numa_prepare(ridge_machine *machine, ridge_numa policy);

/* Gives the options an allocator that follows the policy; the placement must then outlive the context. If
 * the system refuses to place memory, this fails and leaves the default allocator, which still works. */
ridge_status ridge_numa_apply(ridge_ctx_options *options, ridge_placement *placement, ridge_numa policy,
                              ridge_error *err);

/* Fails if the system has refused to place any memory so far. */
ridge_status ridge_numa_check(const ridge_placement *placement, ridge_error *err);

/* Shares of some memory's bytes. Pages that are not resident are on no node. */
typedef struct {
    double on_node[RIDGE_MAX_NODES];
    double local; /* on the node of the thread whose share they are */
} ridge_residence;

/* Asks the system where a sample of the pages really are. Returns false if it does not tell. */
bool ridge_numa_locate(ridge_residence *out, const ridge_placement *placement, const ridge_parts *matrices,
                       size_t count);

#endif
