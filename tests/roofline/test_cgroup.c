/* Quotas, throttling and memory limits, in both versions of control groups. */
#include "roofline/cgroup.h"
#include "tests/roofline/machines.h"

#include <math.h>

/* A container that has only its own subtree mounted, beside a version 2 with no controllers. */
static const char *cgroup1_root(void)
{
    const char *root = test_folder();
    test_write_text(root, "proc/self/cgroup",
                    "0::/other\n5:cpuset:/other\n4:cpu,cpuacct:/my box/job\n3:memory:/my box\n");
    test_write_text(root, "proc/self/mountinfo",
                    "30 24 0:25 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
                    "31 24 0:26 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
                    "32 24 0:27 /my\\040bo /mnt/neighbour rw - cgroup cgroup rw,cpu,cpuacct\n"
                    "33 24 0:27 /my\\040box /sys/fs/cgroup/cpu rw master:3 - cgroup cgroup rw,cpu,cpuacct\n"
                    "34 24 0:28 /my\\040box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
    return root;
}

static void the_tightest_ancestor_sets_the_quota(void **state)
{
    (void)state;
    const char *root = fake_cgroup2_root();
    assert_true(isinf(ridge_cgroup_quota(root)));
    test_write_text(root, "sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
    test_write_text(root, "sys/fs/cpu.max", "1000 100000\n"); /* above the mount point */
    assert_true(isinf(ridge_cgroup_quota(root)));
    test_write_text(root, "sys/fs/cgroup/cpu.max", "400000 100000\n");
    assert_near(ridge_cgroup_quota(root), 4, 0);
    test_write_text(root, "sys/fs/cgroup/outer/cpu.max", "75000 50000\n");
    test_write_text(root, "sys/fs/cgroup/outer/inner/cpu.max", "300000 100000\n");
    assert_near(ridge_cgroup_quota(root), 1.5, 0);
}

static void version_1_is_found_through_its_mount(void **state)
{
    (void)state;
    const char *root = cgroup1_root();
    test_write_text(root, "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
    test_write_text(root, "sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    assert_true(isinf(ridge_cgroup_quota(root)));
    test_write_text(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "250000\n");
    test_write_text(root, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_near(ridge_cgroup_quota(root), 2.5, 0);
    test_write_text(root, "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
    assert_near(ridge_cgroup_quota(root), 0.5, 0);
}

static void throttling_is_summed_in_seconds(void **state)
{
    (void)state;
    const char *root = fake_cgroup2_root();
    assert_true(isnan(ridge_cgroup_throttled_s(root)));
    test_write_text(root, "sys/fs/cgroup/outer/inner/cpu.stat", "nr_throttled 9\nthrottled_usec 250000\n");
    test_write_text(root, "sys/fs/cgroup/outer/cpu.stat", "throttled_usec 2000000\n");
    assert_near(ridge_cgroup_throttled_s(root), 2.25, 0);

    root = cgroup1_root();
    test_write_text(root, "sys/fs/cgroup/cpu/cpu.stat", "nr_throttled 9\nthrottled_time 1500000000\n");
    assert_near(ridge_cgroup_throttled_s(root), 1.5, 0);
}

static void check_memory(const char *root, double expected_total, double expected_available)
{
    double total = 16000, available = 12000;
    ridge_cgroup_limit_memory(&total, &available, root);
    assert_near(total, expected_total, 0);
    assert_near(available, expected_available, 0);
}

static void memory_limits_count_file_cache_as_available(void **state)
{
    (void)state;
    const char *root = fake_cgroup2_root();
    test_write_text(root, "sys/fs/cgroup/outer/inner/memory.max", "max\n");
    check_memory(root, 16000, 12000);
    test_write_text(root, "sys/fs/cgroup/outer/inner/memory.max", "4000\n");
    test_write_text(root, "sys/fs/cgroup/outer/inner/memory.current", "3000\n");
    test_write_text(root, "sys/fs/cgroup/outer/inner/memory.stat", "inactive_file 500\nactive_file 200\n");
    check_memory(root, 4000, 1700);
    test_write_text(root, "sys/fs/cgroup/outer/memory.max", "8000\n");
    test_write_text(root, "sys/fs/cgroup/outer/memory.current", "7900\n");
    check_memory(root, 4000, 100);

    root = cgroup1_root();
    test_write_text(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    check_memory(root, 16000, 12000);
    test_write_text(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
    test_write_text(root, "sys/fs/cgroup/memory/memory.usage_in_bytes", "1500\n");
    test_write_text(root, "sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 300\n");
    check_memory(root, 2000, 800);
}

static void missing_or_malformed_files_give_unknown(void **state)
{
    (void)state;
    const char *root = test_folder();
    assert_true(isnan(ridge_cgroup_quota(root)));
    test_write_text(root, "proc/self/cgroup", "\nnonsense\n1:cpu\n0::/a\n");
    test_write_text(root, "proc/self/mountinfo", "\n1 2\n1 2 3 4\n1 2 3 /b\\ /c rw - cgroup2 none rw\n");
    assert_true(isnan(ridge_cgroup_quota(root)));
    check_memory(root, 16000, 12000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_ancestor_sets_the_quota),
        cmocka_unit_test(version_1_is_found_through_its_mount),
        cmocka_unit_test(throttling_is_summed_in_seconds),
        cmocka_unit_test(memory_limits_count_file_cache_as_available),
        cmocka_unit_test(missing_or_malformed_files_give_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
