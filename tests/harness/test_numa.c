/* --numa from end to end: on this machine, on one that hwloc makes up, and where mbind is forbidden. */
#include "harness/report/result.h"
#include "tests/harness/program.h"
#include "tests/models/tiny.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BENCH(...)                                                                                           \
    RIDGE("bench", tiny_write(NULL), "-q", "q8_0", "-p", "0", "-n", "2", "-r", "1", "--json", "-",           \
          __VA_ARGS__)

static void need_numa_calls(void)
{
    if (syscall(SYS_mbind, NULL, 0, 0, NULL, 0, 0) != 0 ||
        syscall(SYS_move_pages, 0, 0, NULL, NULL, NULL, 0) != 0)
        skip();
}

/* hwloc then shows CPUs 0 and 1 as two nodes, to the programs that this one starts. */
static void pretend_two_nodes(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(0, &allowed) ||
        !CPU_ISSET(1, &allowed))
        skip();
    setenv("HWLOC_SYNTHETIC", "pack:2 [numa] core:1 pu:1", 1);
}

static void results_record_the_policy_and_the_pages(void **state)
{
    (void)state;
    need_numa_calls();
    json_t *result = parse_json(program_output(BENCH("--numa", "shard", "-t", "1,2")));
    for (size_t i = 0; i < 2; i++) {
        const json_t *record = json_array_get(json_object_get(result, "cases"), i);
        assert_string_equal(result_get_text(record, "numa"), "shard");
        json_t *nodes = json_object_get(record, "weights_by_node");
        double sum = 0;
        for (void *at = json_object_iter(nodes); at; at = json_object_iter_next(nodes, at))
            sum += json_number_value(json_object_iter_value(at));
        assert_near(sum, 1, 0.1);
        assert_true(result_get_number(record, "weights_local") > 0);
    }
    json_decref(result);
    program_expect_error(BENCH("--numa", "spread"), 2, "none, bind, interleave, shard");
}

/* As a container does. There is no way back, so this test comes last. */
static void forbid_mbind(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mbind, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {RIDGE_COUNT(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        skip();
}

static void a_refusal_is_an_error_only_if_a_policy_was_asked_for(void **state)
{
    (void)state;
    forbid_mbind();
    program_expect_error(BENCH("--numa", "interleave"), 4, "--cap-add SYS_NICE");

    pretend_two_nodes();
    outcome run = BENCH("-t", "2");
    json_t *result = parse_json(program_output(run));
    expect_contains(run.err, "warning: the system refused to place memory");
    assert_string_equal(result_get_text(json_array_get(json_object_get(result, "cases"), 0), "numa"), "none");
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_record_the_policy_and_the_pages),
        cmocka_unit_test(a_refusal_is_an_error_only_if_a_policy_was_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
