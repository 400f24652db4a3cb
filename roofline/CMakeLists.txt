# What this machine allows, and what a workload needs. Runs no model.
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.4)
pkg_check_modules(NUMA REQUIRED IMPORTED_TARGET numa)

add_library(ridge_roofline STATIC
    bandwidth.c
    cgroup.c
    clock.c
    contest.c
    cost.c
    environment.c
    frequency.c
    loops/loops.c
    machine.c
    nodes.c
    numa.c
    peak.c
    placement.c
    system.c
    warnings.c
    working_set.c)
ridge_add_variants(ridge_roofline loops/loops.def)

target_include_directories(ridge_roofline PUBLIC include)
target_link_libraries(ridge_roofline PUBLIC ridge_kernels PRIVATE PkgConfig::HWLOC PkgConfig::NUMA)
