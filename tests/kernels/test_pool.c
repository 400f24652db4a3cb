#include "tests/support/support.h"

#include <ridge/ctx.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    THREADS = 5,
    TASKS = 64
};

typedef struct {
    unsigned runs[TASKS];
    pthread_t threads[THREADS];
    atomic_size_t done;
} record;

static void note_thread(void *user, size_t thread)
{
    ((record *)user)->threads[thread] = pthread_self();
}

static ridge_ctx *open_ctx(record *r)
{
    ridge_ctx *ctx = NULL;
    ridge_ctx_options options = {RIDGE_API_VERSION, .threads = THREADS, .thread_start = note_thread,
                                 .thread_user = r};
    assert_ok(ridge_ctx_create(&ctx, &options, &err));
    return ctx;
}

static void count_run(void *arg, size_t index, size_t thread)
{
    record *r = arg;
    r->runs[index] += pthread_equal(r->threads[thread], pthread_self()) ? 1 : 1000;
}

static void every_task_runs_once_on_the_thread_that_it_is_told(void **state)
{
    (void)state;
    record r = {0};
    ridge_ctx *ctx = open_ctx(&r);
    assert_true(pthread_equal(r.threads[0], pthread_self()));
    for (size_t job = 0; job < 5000; job++) {
        size_t count = job % (TASKS + 1);
        if (job % 1000 == 999)
            usleep(20000); /* long enough for the threads to fall asleep */
        ridge_parallel_for(ctx, count, count_run, &r);
        for (size_t i = 0; i < TASKS; r.runs[i++] = 0)
            assert_int_equal(r.runs[i], i < count);
    }
    ridge_ctx_free(ctx);
}

static void count_own_run(void *arg, size_t index, size_t thread)
{
    ((record *)arg)->runs[index] += index == thread ? 1 : 1000;
}

static void each_runs_once_on_every_thread(void **state)
{
    (void)state;
    record r = {0};
    ridge_ctx *ctx = open_ctx(&r);
    for (size_t job = 0; job < 50; job++)
        ridge_parallel_each(ctx, count_own_run, &r);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(r.runs[i], 50);
    ridge_ctx_free(ctx);
}

static void wait_for_the_rest(void *arg, size_t index, size_t thread)
{
    (void)thread;
    record *r = arg;
    while (index == 0 && atomic_load(&r->done) < TASKS - 1)
        sched_yield();
    atomic_fetch_add(&r->done, 1);
}

/* The first task ends only after all others, so the rest of its thread's share must be taken from it. */
static void a_stalled_thread_loses_its_share(void **state)
{
    (void)state;
    record r = {0};
    ridge_ctx *ctx = open_ctx(&r);
    ridge_parallel_for(ctx, TASKS, wait_for_the_rest, &r);
    assert_int_equal(atomic_load(&r.done), TASKS);
    ridge_ctx_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once_on_the_thread_that_it_is_told),
        cmocka_unit_test(each_runs_once_on_every_thread),
        cmocka_unit_test(a_stalled_thread_loses_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
