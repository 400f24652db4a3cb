/* Made-up machines: one of hwloc's synthetic topologies, and a folder in place of /proc and /sys. */
#ifndef RIDGE_TESTS_ROOFLINE_MACHINES_H
#define RIDGE_TESTS_ROOFLINE_MACHINES_H

#include "roofline/machine.h"
#include "tests/support/support.h"

/* Two sockets of four cores with SMT, numbered as Linux does: cores 0-7, then their siblings 8-15. */
#define TWO_SOCKETS                                                                                          \
    "pack:2 [numa] l3:1(size=33554432) l2:4(size=1048576) l1d:1(size=32768) core:1 "                         \
    "pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)"

#define FOUR_CORES "pack:1 l2:4(size=524288) l1d:1(size=32768) core:1 pu:1"

hwloc_topology_t fake_topology(const char *description);

/* Takes over the topology. allowed is a list of CPUs, such as "0-3,8". */
ridge_machine *fake_machine(hwloc_topology_t topology, const char *allowed, const char *root);

/* A root whose process is in the group /outer/inner of version 2, mounted at /sys/fs/cgroup. */
const char *fake_cgroup2_root(void);

#endif
