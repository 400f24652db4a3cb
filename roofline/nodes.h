/* Which node each page should be on. Nothing here calls the system, so made-up machines can test it. */
#ifndef RIDGE_ROOFLINE_NODES_H
#define RIDGE_ROOFLINE_NODES_H

#include <ridge/numa.h>

/* The node for a thread's memory: its own, or if the process may not allocate there, the first where it may.
 */
unsigned ridge_home_node(const ridge_placement *placement, size_t thread);

/* Whole pages for one node. There may be none. */
typedef struct {
    ridge_span pages;
    unsigned node;
} ridge_shard;

/* The shares of a matrix of *thread and of those that follow it on the same node; moves *thread past them. A
 * page that two shares touch goes to the later one. */
ridge_shard ridge_next_shard(size_t *thread, const ridge_placement *placement, ridge_parts matrix,
                             size_t page_bytes);

#endif
