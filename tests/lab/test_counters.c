/* Virtual machines seldom offer hardware events, so a software one stands in: page faults. */
#include "harness/lab/counters.h"
#include "tests/support/support.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    THREADS = 3,
    PAGES = 200
};

static const counter_event events[] = {{"no such event", PERF_TYPE_SOFTWARE, 9999},
                                       {"page faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS}};

static void touch_pages(void *arg, size_t index, size_t thread)
{
    (void)arg, (void)index, (void)thread;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return;
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, PAGES * page);
}

static void counts_every_thread_between_two_readings(void **state)
{
    static event_counters counters;
    const char *refusal = counters_open(&counters, *state, events, 2);
    if (refusal) {
        print_message("%s\n", refusal);
        skip();
    }
    counter_reading sums[COUNTERS_MAX_EVENTS] = {0};
    ridge_parallel_each(*state, touch_pages, NULL);
    counters_add(sums, &counters, -1);
    ridge_parallel_each(*state, touch_pages, NULL);
    counters_add(sums, &counters, 1);
    counters_close(&counters);
    assert_true(isnan(counter_value(sums[0])));
    assert_in_range((size_t)counter_value(sums[1]), THREADS * PAGES, 2 * THREADS * PAGES - 1);
}

static void says_why_nothing_is_counted(void **state)
{
    static event_counters counters;
    assert_non_null(counters_open(&counters, *state, events, 1));
    counters_close(&counters);
}

static void scales_an_event_that_took_turns(void **state)
{
    (void)state;
    assert_near(counter_value((counter_reading){.count = 30, .enabled = 8, .running = 2}), 120, 0);
    assert_true(isnan(counter_value((counter_reading){.enabled = 8})));
}

static int create_context(void **state)
{
    ridge_ctx *ctx = NULL;
    ridge_status status =
        ridge_ctx_create(&ctx, &(ridge_ctx_options){.version = RIDGE_API_VERSION, .threads = THREADS}, NULL);
    *state = ctx;
    return status != RIDGE_OK;
}

static int free_context(void **state)
{
    ridge_ctx_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_every_thread_between_two_readings),
        cmocka_unit_test(says_why_nothing_is_counted),
        cmocka_unit_test(scales_an_event_that_took_turns),
    };
    return test_exit_status(cmocka_run_group_tests(tests, create_context, free_context));
}
