/* NUMA placement: the logic on made-up machines, and the system calls on this one. */
#include "kernels/core/memory.h"
#include "roofline/bandwidth.h"
#include "roofline/nodes.h"
#include "tests/roofline/machines.h"

#include <numaif.h>
#include <stdatomic.h>
#include <string.h>

enum {
    PAGE = 4096
};

/* Each shard of a matrix that starts offset bytes into a page, as "node:first page+pages". */
static void expect_shards(const ridge_machine *machine, size_t threads, size_t offset, size_t panels,
                          size_t panel_bytes, const char *expected)
{
    static _Alignas(PAGE) char memory[64 * PAGE];
    ridge_placement placement;
    assert_ok(ridge_machine_place(&placement, machine, threads, &err));
    char list[256] = "";
    for (size_t thread = 0; thread < placement.threads;) {
        ridge_shard shard =
            ridge_next_shard(&thread, &placement, (ridge_parts){memory + offset, panels, panel_bytes}, PAGE);
        assert_int_equal(((uintptr_t)shard.pages.data | shard.pages.bytes) % PAGE, 0);
        ridge_list_append(list, sizeof list,
                          test_string("%u:%td+%zu", shard.node,
                                      ((const char *)shard.pages.data - memory) / PAGE,
                                      shard.pages.bytes / PAGE));
    }
    assert_string_equal(list, expected);
}

static void shares_go_to_their_threads_nodes(void **state)
{
    (void)state;
    ridge_machine *machine = fake_machine(fake_topology(TWO_SOCKETS), "0-15", test_folder());
    expect_shards(machine, 8, 0, 48, PAGE, "0:0+24, 1:24+24");
    expect_shards(machine, 4, 0, 48, PAGE, "0:0+48");
    expect_shards(machine, 6, 0, 48, PAGE, "0:0+32, 1:32+16");
    expect_shards(machine, 16, 0, 48, PAGE, "0:0+12, 1:12+12, 0:24+12, 1:36+12"); /* SMT */
    expect_shards(machine, 8, 3000, 9, 6000, "0:0+6, 1:6+7");
    expect_shards(machine, 8, 64, 1, 640, "0:0+0, 1:0+0");

    hwloc_bitmap_only(machine->memory_nodes, 1);
    expect_shards(machine, 8, 0, 48, PAGE, "1:0+48");
    ridge_machine_free(machine);
}

static void efficiency_cores_keep_their_nodes(void **state)
{
    (void)state;
    hwloc_topology_t topology = fake_topology("pack:2 [numa] core:3 pu:1");
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    for (int kind = 0; kind < 2; kind++) {
        struct hwloc_info_s info = {(char *)"CoreType", (char *)(kind ? "IntelCore" : "IntelAtom")};
        hwloc_bitmap_list_sscanf(cpus, kind ? "2,4,5" : "0,1,3");
        assert_int_equal(hwloc_cpukinds_register(topology, cpus, kind, 1, &info, 0), 0);
    }
    hwloc_bitmap_free(cpus);
    ridge_machine *machine = fake_machine(topology, "0-5", test_folder());
    expect_shards(machine, 0, 0, 48, PAGE, "1:0+32, 0:32+16");
    expect_shards(machine, 6, 0, 48, PAGE, "1:0+16, 0:16+8, 1:24+8, 0:32+16");
    ridge_numa_prepare(machine, RIDGE_NUMA_BIND);
    assert_int_equal(machine->info.default_threads, 2);
    expect_shards(machine, 5, 0, 48, PAGE, "1:0+48");
    ridge_machine_free(machine);
}

static void the_default_follows_the_machine(void **state)
{
    (void)state;
    ridge_machine *machine = fake_machine(fake_topology(TWO_SOCKETS), "0-15", test_folder());
    assert_int_equal(ridge_numa_prepare(machine, RIDGE_NUMA_AUTO), RIDGE_NUMA_SHARD);
    machine->has_memory_policy = true;
    assert_int_equal(ridge_numa_prepare(machine, RIDGE_NUMA_AUTO), RIDGE_NUMA_NONE);
    machine->has_memory_policy = false;

    hwloc_bitmap_only(machine->memory_nodes, 1);
    assert_int_equal(ridge_numa_prepare(machine, RIDGE_NUMA_BIND), RIDGE_NUMA_BIND);
    ridge_placement placement;
    assert_ok(ridge_machine_place(&placement, machine, 0, &err));
    assert_true(placement.threads == 4 && placement.cpu_of[0] == 4 && !placement.remote_memory);
    assert_false(ridge_machine_has_node(machine, 0));
    assert_int_equal(ridge_numa_prepare(machine, RIDGE_NUMA_AUTO), RIDGE_NUMA_NONE);
    ridge_machine_free(machine);
}

/* Threads 1 to 3 each hold their first task until all other tasks have been taken, which leaves thread 0 to
 * steal their second ones. */
typedef struct {
    atomic_size_t holding, stolen;
    size_t order[8];
} theft;

static void hold_or_steal(void *arg, size_t index, size_t thread)
{
    theft *t = arg;
    if (thread) {
        atomic_fetch_add(&t->holding, 1);
        while (atomic_load(&t->stolen) < 3)
            sched_yield();
    }
    while (atomic_load(&t->holding) < 3)
        sched_yield();
    if (thread == 0 && index > 1) {
        t->order[atomic_load(&t->stolen)] = index;
        atomic_fetch_add(&t->stolen, 1);
    }
}

static void threads_steal_on_their_own_node_first(void **state)
{
    (void)state;
    ridge_ctx *ctx;
    ridge_ctx_options options = {
        .version = RIDGE_API_VERSION, .threads = 4, .thread_nodes = (const unsigned[]){0, 1, 1, 0}};
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    theft t = {0};
    ridge_parallel_for(ctx, 8, hold_or_steal, &t);
    assert_true(t.order[0] == 7 && t.order[1] == 3 && t.order[2] == 5);
    ridge_ctx_free(ctx);
}

static void the_ceiling_reads_each_share_on_its_thread(void **state)
{
    (void)state;
    const size_t panel = 1 << 20, bytes = 9 * panel;
    char *memory = ridge_default_allocator.alloc(NULL, bytes);
    assert_non_null(memory);
    memset(memory, 1, bytes);
    ridge_ctx *ctx;
    assert_ok(ridge_ctx_create(&ctx, &(ridge_ctx_options){.version = RIDGE_API_VERSION, .threads = 3}, &err));
    ridge_parts matrices[] = {{memory, 7, panel}, {memory + 7 * panel, 2, panel}};
    ridge_reader *reader;
    assert_ok(ridge_reader_create_sharded(&reader, ctx, matrices, 2, &err));
    assert_int_equal(ridge_reader_bytes(reader), bytes);
    assert_int_equal(ridge_reader_checksum(reader, ridge_read_pattern_at(0)), bytes / 8 * 0x0101010101010101);

    static const size_t thread_of_panel[] = {0, 0, 1, 1, 2, 2, 2, 1, 2};
    size_t tasks = ridge_reader_tasks(reader);
    for (size_t task = 0; task < tasks; task++) {
        ridge_span chunk = ridge_reader_task(reader, task);
        if (chunk.bytes)
            assert_int_equal(thread_of_panel[(size_t)((const char *)chunk.data - memory) / panel],
                             task / (tasks / 3));
    }
    ridge_reader_free(reader);
    ridge_ctx_free(ctx);
    ridge_default_allocator.release(NULL, memory, bytes);
}

static void the_system_takes_each_policy(void **state)
{
    (void)state;
    static const int modes[] = {[RIDGE_NUMA_BIND] = MPOL_BIND,
                                [RIDGE_NUMA_INTERLEAVE] = MPOL_INTERLEAVE,
                                [RIDGE_NUMA_SHARD] = MPOL_PREFERRED};
    int mode;
    if (get_mempolicy(&mode, NULL, 0, NULL, 0) != 0)
        skip(); /* a container that forbids these calls */
    for (ridge_numa policy = RIDGE_NUMA_BIND; policy < RIDGE_NUMA_END; policy++) {
        ridge_machine *machine;
        ridge_placement placement;
        ridge_ctx_options options = {0};
        assert_ok(ridge_machine_open(&machine, &err));
        assert_int_equal(ridge_numa_prepare(machine, policy), policy);
        assert_ok(ridge_machine_place(&placement, machine, 2, &err));
        assert_ok(ridge_numa_apply(&options, &placement, policy, &err));

        const size_t bytes = 8 << 20;
        char *memory = options.allocator.alloc(options.allocator.user, bytes);
        ridge_parts matrix = {memory, 8, bytes / 8};
        ridge_allocator_share(&options.allocator, matrix);
        assert_ok(ridge_numa_check(&placement, &err));
        assert_int_equal(get_mempolicy(&mode, NULL, 0, memory + bytes - 1, MPOL_F_ADDR), 0);
        assert_int_equal(mode, modes[policy]);

        ridge_residence found;
        if (ridge_numa_locate(&found, &placement, &matrix, 1)) {
            assert_near(found.local, 0, 0);
            memset(memory, 1, bytes);
            assert_true(ridge_numa_locate(&found, &placement, &matrix, 1));
            assert_true(placement.nodes > 1 || found.on_node[placement.node_of[0]] == 1);
            assert_true(placement.nodes > 1 || found.local == 1);
        }
        options.allocator.release(options.allocator.user, memory, bytes);
        ridge_machine_free(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_go_to_their_threads_nodes),
        cmocka_unit_test(efficiency_cores_keep_their_nodes),
        cmocka_unit_test(the_default_follows_the_machine),
        cmocka_unit_test(threads_steal_on_their_own_node_first),
        cmocka_unit_test(the_ceiling_reads_each_share_on_its_thread),
        cmocka_unit_test(the_system_takes_each_policy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
