#include "tests/roofline/machines.h"

hwloc_topology_t fake_topology(const char *description)
{
    hwloc_topology_t topology;
    assert_int_equal(hwloc_topology_init(&topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(topology, description), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    return topology;
}

ridge_machine *fake_machine(hwloc_topology_t topology, const char *allowed, const char *root)
{
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    assert_int_equal(hwloc_bitmap_list_sscanf(cpus, allowed), 0);
    ridge_machine *machine;
    assert_ok(ridge_machine_adopt(&machine, topology, cpus, root, &err));
    hwloc_bitmap_free(cpus);
    return machine;
}

const char *fake_cgroup2_root(void)
{
    const char *root = test_folder();
    test_write_text(root, "proc/self/cgroup", "0::/outer/inner\n");
    test_write_text(root, "proc/self/mountinfo",
                    "24 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
                    "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
    return root;
}
