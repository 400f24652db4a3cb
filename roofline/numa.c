/* The system calls that place memory, and that find it. nodes.c decides where it goes. */
#include "roofline/nodes.h"

#include "kernels/core/common.h"
#include "kernels/core/memory.h"

#include <errno.h>
#include <numaif.h>
#include <string.h>
#include <unistd.h>

enum {
    WORD_BITS = 8 * sizeof(unsigned long),
    SAMPLES = 8, /* pages that are looked up in each share */
};

typedef struct {
    unsigned long words[RIDGE_MAX_NODES / WORD_BITS];
} node_mask;

static void add_node(node_mask *mask, unsigned node)
{
    if (node < RIDGE_MAX_NODES)
        mask->words[node / WORD_BITS] |= 1UL << node % WORD_BITS;
}

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* The kernel reads one bit fewer than it is told. */
static void bind_pages(ridge_placement *placement, ridge_span pages, int mode, const node_mask *nodes)
{
    if (pages.bytes &&
        mbind((void *)pages.data, pages.bytes, mode, nodes->words, RIDGE_MAX_NODES + 1, 0) != 0)
        placement->numa_refusal = errno;
}

/* What is not a matrix is read by any thread, so SHARD interleaves it too. */
static void *allocate(void *user, size_t bytes)
{
    ridge_placement *placement = user;
    void *memory = ridge_default_allocator.alloc(NULL, bytes);
    node_mask nodes = {0};
    for (size_t thread = 0; thread < placement->threads; thread++)
        add_node(&nodes, ridge_home_node(placement, thread));
    if (memory)
        bind_pages(placement, (ridge_span){memory, bytes},
                   placement->numa == RIDGE_NUMA_BIND ? MPOL_BIND : MPOL_INTERLEAVE, &nodes);
    return memory;
}

/* A node is only preferred, so that a full one spills over and does not end the process. */
static void shard(void *user, ridge_parts matrix)
{
    ridge_placement *placement = user;
    for (size_t thread = 0; thread < placement->threads;) {
        ridge_shard next = ridge_next_shard(&thread, placement, matrix, page_bytes());
        node_mask nodes = {0};
        add_node(&nodes, next.node);
        bind_pages(placement, next.pages, MPOL_PREFERRED, &nodes);
    }
}

ridge_status ridge_numa_apply(ridge_ctx_options *options, ridge_placement *placement, ridge_numa policy,
                              ridge_error *err)
{
    if (policy == RIDGE_NUMA_AUTO || !ridge_numa_name(policy))
        return ridge_fail(err, RIDGE_INVALID, "the NUMA policy must come from ridge_numa_prepare()");
    placement->numa = policy;
    if (policy == RIDGE_NUMA_NONE)
        return RIDGE_OK;
    ridge_allocator allocator = {.alloc = allocate,
                                 .release = ridge_default_allocator.release,
                                 .user = placement,
                                 .share = policy == RIDGE_NUMA_SHARD ? shard : NULL};

    /* A trial with a page for each thread, before anything large is loaded. */
    size_t bytes = placement->threads * page_bytes();
    void *trial = allocate(placement, bytes);
    if (trial) {
        ridge_allocator_share(&allocator, (ridge_parts){trial, placement->threads, page_bytes()});
        allocator.release(placement, trial, bytes);
    }
    ridge_status status = trial ? ridge_numa_check(placement, err) : ridge_out_of_memory(err);
    if (status == RIDGE_OK)
        options->allocator = allocator;
    else
        placement->numa = RIDGE_NUMA_NONE;
    return status;
}

ridge_status ridge_numa_check(const ridge_placement *placement, ridge_error *err)
{
    int cause = placement->numa_refusal;
    if (!cause)
        return RIDGE_OK;
    return ridge_fail(err, RIDGE_SYSTEM, "the system refused to place memory on NUMA nodes (mbind: %s); %s",
                      strerror(cause),
                      cause == ENOMEM   ? "raise vm.max_map_count, or use --numa interleave"
                      : cause == EINVAL ? "allow the memory of every node in use (docker --cpuset-mems)"
                      : cause == ENOSYS ? "use a kernel that has NUMA support, or --numa none"
                                        : "allow it with docker --cap-add SYS_NICE, or use --numa none");
}

/* Adds bytes to the counts. The samples are an odd number of pages apart, so as not to fall in step with
 * interleaving. */
static bool locate_share(ridge_residence *counts, ridge_span share, unsigned own_node)
{
    size_t page = page_bytes(), pages = ridge_div_up(share.bytes, page), count = ridge_min(pages, SAMPLES);
    size_t stride = (pages / count - 1) | 1, first = (pages - (count - 1) * stride) / 2;
    void *addresses[SAMPLES];
    int nodes[SAMPLES];
    for (size_t i = 0; i < count; i++)
        addresses[i] = (char *)share.data + (first + i * stride) * page;
    if (move_pages(0, count, addresses, NULL, nodes, 0) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] < 0 || nodes[i] >= RIDGE_MAX_NODES)
            continue;
        counts->on_node[nodes[i]] += (double)share.bytes / (double)count;
        counts->local += (unsigned)nodes[i] == own_node ? (double)share.bytes / (double)count : 0;
    }
    return true;
}

bool ridge_numa_locate(ridge_residence *out, const ridge_placement *placement, const ridge_parts *matrices,
                       size_t count)
{
    memset(out, 0, sizeof *out);
    double bytes = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t thread = 0; thread < placement->threads; thread++) {
            ridge_span share = ridge_share_of(matrices[i], thread, placement->threads);
            if (share.bytes && !locate_share(out, share, placement->node_of[thread]))
                return false;
            bytes += (double)share.bytes;
        }
    }
    if (bytes == 0)
        return false;
    for (size_t node = 0; node < RIDGE_MAX_NODES; node++)
        out->on_node[node] /= bytes;
    out->local /= bytes;
    return true;
}
