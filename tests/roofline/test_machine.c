/* Topology, default threads and placement. */
#include "tests/roofline/machines.h"

#include <math.h>
#include <stdio.h>

static ridge_placement place(const ridge_machine *machine, size_t threads, const char *expected_cpus)
{
    ridge_placement placement;
    assert_ok(ridge_machine_place(&placement, machine, threads, &err));
    char list[256] = "";
    for (size_t thread = 0; thread < placement.threads; thread++)
        ridge_list_append(list, sizeof list, test_string("%u", placement.cpu_of[thread]));
    assert_string_equal(list, expected_cpus);
    return placement;
}

static void two_sockets_are_described(void **state)
{
    (void)state;
    ridge_machine *machine = fake_machine(fake_topology(TWO_SOCKETS), "0-15", test_folder());
    const ridge_machine_info *info = ridge_machine_describe(machine);
    assert_int_equal(info->packages, 2);
    assert_int_equal(info->nodes, 2);
    assert_int_equal(info->cores, 8);
    assert_int_equal(info->cpus, 16);
    assert_int_equal(info->efficiency_cores, 0);
    assert_int_equal(info->smt, RIDGE_ON);
    assert_int_equal(info->default_threads, 8);
    assert_int_equal(info->caches[RIDGE_LEVEL_L1].bytes, 32 << 10);
    assert_int_equal(info->caches[RIDGE_LEVEL_L2].count, 8);
    assert_int_equal(info->caches[RIDGE_LEVEL_L3].bytes, 32 << 20);
    assert_int_equal(info->caches[RIDGE_LEVEL_L3].count, 2);
    ridge_machine_free(machine);
}

static void threads_fill_a_node_then_cores_then_siblings(void **state)
{
    (void)state;
    ridge_machine *machine = fake_machine(fake_topology(TWO_SOCKETS), "0-15", test_folder());
    ridge_placement placement = place(machine, 4, "0, 1, 2, 3");
    assert_int_equal(placement.nodes, 1);
    assert_int_equal(placement.cache_bytes[RIDGE_LEVEL_L2], 4 << 20);
    assert_int_equal(placement.cache_bytes[RIDGE_LEVEL_L3], 32 << 20);

    placement = place(machine, 10, "0, 1, 2, 3, 4, 5, 6, 7, 8, 9");
    assert_int_equal(placement.nodes, 2);
    assert_int_equal(placement.cores, 8);
    assert_int_equal(placement.cache_bytes[RIDGE_LEVEL_L2], 8 << 20);
    assert_int_equal(placement.cache_bytes[RIDGE_LEVEL_L3], 64 << 20);

    assert_fails(ridge_machine_place(&placement, machine, RIDGE_MAX_THREADS + 1, &err), RIDGE_INVALID,
                 "1025");
    ridge_machine_free(machine);
}

static void affinity_limits_the_choice(void **state)
{
    (void)state;
    /* One whole core on the first node; on the second, two cores, one by its second CPU alone. */
    ridge_machine *machine = fake_machine(fake_topology(TWO_SOCKETS), "1,9,5,14", test_folder());
    assert_int_equal(ridge_machine_describe(machine)->allowed_cpus, 4);
    assert_int_equal(ridge_machine_describe(machine)->cores, 8);
    assert_int_equal(place(machine, 2, "5, 14").nodes, 1);
    place(machine, 0, "5, 14, 1");
    assert_int_equal(place(machine, 6, "5, 14, 1, 9, 5, 14").cpus, 4);
    ridge_machine_free(machine);

    hwloc_cpuset_t none = hwloc_bitmap_alloc();
    assert_fails(ridge_machine_adopt(&machine, fake_topology(FOUR_CORES), none, "", &err), RIDGE_SYSTEM,
                 "no CPU");
    hwloc_bitmap_free(none);
}

/* Four cores, of which 0 and 1 are of one kind and 2 and 3 of another. */
static ridge_machine *two_kinds(const char *name, const char *low, const char *high, const char *allowed)
{
    hwloc_topology_t topology = fake_topology(FOUR_CORES);
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    for (int kind = 0; kind < 2; kind++) {
        struct hwloc_info_s info = {(char *)name, (char *)(kind ? high : low)};
        hwloc_bitmap_from_ulong(cpus, kind ? 0xc : 0x3);
        assert_int_equal(hwloc_cpukinds_register(topology, cpus, kind, 1, &info, 0), 0);
    }
    hwloc_bitmap_free(cpus);
    return fake_machine(topology, allowed, test_folder());
}

static void efficiency_cores_come_last(void **state)
{
    (void)state;
    const char *const kinds[][3] = {
        {"CoreType", "IntelAtom", "IntelCore"},
        {"LinuxCapacity", "446", "1024"},
        {"FrequencyMaxMHz", "3300", "5100"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(kinds); i++) {
        ridge_machine *machine = two_kinds(kinds[i][0], kinds[i][1], kinds[i][2], "0-3");
        assert_int_equal(ridge_machine_describe(machine)->efficiency_cores, 2);
        assert_int_equal(place(machine, 0, "2, 3").efficiency_cores, 0);
        assert_int_equal(place(machine, 3, "2, 3, 0").efficiency_cores, 1);
        ridge_machine_free(machine);
    }
    ridge_machine *machine = two_kinds("CoreType", "IntelAtom", "IntelCore", "0-1");
    place(machine, 0, "0, 1");
    ridge_machine_free(machine);
}

static void favoured_cores_are_not_a_kind(void **state)
{
    (void)state;
    ridge_machine *machine = two_kinds("FrequencyMaxMHz", "4900", "5100", "0-3");
    place(machine, 0, "0, 1, 2, 3");
    ridge_machine_free(machine);
}

static void the_quota_limits_default_threads(void **state)
{
    (void)state;
    const struct {
        const char *cpu_max;
        size_t threads;
    } cases[] = {{"250000 100000", 2}, {"50000 100000", 1}, {"900000 100000", 4}, {"max 100000", 4}};
    for (size_t i = 0; i < RIDGE_COUNT(cases); i++) {
        const char *root = fake_cgroup2_root();
        test_write_text(root, "sys/fs/cgroup/outer/cpu.max", cases[i].cpu_max);
        ridge_machine *machine = fake_machine(fake_topology(FOUR_CORES), "0-3", root);
        assert_int_equal(ridge_machine_describe(machine)->default_threads, cases[i].threads);
        ridge_machine_free(machine);
    }
}

static ridge_machine_info info_from(const char *cpuinfo)
{
    const char *root = test_folder();
    test_write_text(root, "proc/cpuinfo", cpuinfo);
    ridge_machine *machine = fake_machine(fake_topology("pu:2"), "0-1", root);
    ridge_machine_info info = *ridge_machine_describe(machine);
    ridge_machine_free(machine);
    return info;
}

static void the_processor_is_named_or_unknown(void **state)
{
    (void)state;
    ridge_machine_info info = info_from("processor\t: 0\nmodel\t\t: 1\nmodel name\t: AMD EPYC 7B13\n"
                                        "microcode\t: 0xa0011d1\nflags\t\t: fpu hypervisor avx2\n");
    assert_string_equal(info.model, "AMD EPYC 7B13");
    assert_string_equal(info.microcode, "0xa0011d1");
    assert_int_equal(info.hypervisor, RIDGE_ON);
    assert_int_equal(info_from("flags\t\t: fpu avx2\n").hypervisor, RIDGE_OFF);
    info = info_from("CPU implementer\t: 0x41\nCPU part\t: 0xd0c\n");
    assert_string_equal(info.model, "Arm implementer 0x41, part 0xd0c");

    info = info_from("");
    assert_string_equal(info.model, "unknown");
    assert_string_equal(info.microcode, "unknown");
    assert_int_equal(info.hypervisor, RIDGE_UNKNOWN);
    assert_int_equal(info.smt, RIDGE_UNKNOWN);
    assert_int_equal(info.caches[RIDGE_LEVEL_L1].bytes, 0);
    assert_true(isnan(info.quota_cpus));
    assert_int_equal(info.default_threads, 2);
}

static void check_pin(void *arg, size_t index, size_t thread)
{
    (void)index;
    int *cpu_of = arg;
    cpu_set_t cpus;
    cpu_of[thread] =
        sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1 ? sched_getcpu() : -1;
}

static void real_threads_are_pinned_and_the_caller_released(void **state)
{
    (void)state;
    cpu_set_t before, after;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    ridge_machine *machine;
    assert_ok(ridge_machine_open(&machine, &err));
    assert_int_equal(ridge_machine_describe(machine)->allowed_cpus, CPU_COUNT(&before));

    ridge_placement placement;
    size_t threads = ridge_min((size_t)CPU_COUNT(&before) + 1, RIDGE_MAX_THREADS);
    assert_ok(ridge_machine_place(&placement, machine, threads, &err));
    ridge_ctx_options options = {.version = RIDGE_API_VERSION};
    ridge_placement_apply(&options, &placement);
    ridge_ctx *ctx;
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    int cpu_of[RIDGE_MAX_THREADS];
    ridge_parallel_each(ctx, check_pin, cpu_of);
    for (size_t thread = 0; thread < threads; thread++) {
        assert_false(placement.refused[thread]);
        assert_int_equal(cpu_of[thread], placement.cpu_of[thread]);
    }
    ridge_ctx_free(ctx);

    assert_ok(ridge_machine_unpin(machine, &err));
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
    ridge_machine_free(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_sockets_are_described),
        cmocka_unit_test(threads_fill_a_node_then_cores_then_siblings),
        cmocka_unit_test(affinity_limits_the_choice),
        cmocka_unit_test(efficiency_cores_come_last),
        cmocka_unit_test(favoured_cores_are_not_a_kind),
        cmocka_unit_test(the_quota_limits_default_threads),
        cmocka_unit_test(the_processor_is_named_or_unknown),
        cmocka_unit_test(real_threads_are_pinned_and_the_caller_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
