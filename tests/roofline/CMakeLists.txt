pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)

add_library(ridge_test_machines STATIC machines.c)
target_link_libraries(ridge_test_machines PUBLIC ridge_roofline ridge_test_support PkgConfig::HWLOC)

foreach(name machine cgroup environment ceilings cost numa)
    ridge_add_test(${name} unit LIBRARIES ridge_test_machines)
endforeach()

ridge_add_test(probe unit LIBRARIES ridge_harness)
