#include "harness/lab/counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

const counter_event counters_hardware[COUNTERS_MAX_EVENTS] = {
    [COUNTER_CYCLES] = {"kernel_cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    [COUNTER_INSTRUCTIONS] = {"kernel_instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"kernel_cache_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"kernel_branch_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
};

typedef struct {
    event_counters *counters;
    const counter_event *events;
} open_job;

static void open_on_thread(void *arg, size_t index, size_t thread)
{
    (void)index;
    const open_job *job = arg;
    for (size_t i = 0; i < job->counters->n_events; i++) {
        struct perf_event_attr attr = {.size = sizeof attr,
                                       .type = job->events[i].type,
                                       .config = job->events[i].config,
                                       .read_format =
                                           PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                                       .exclude_kernel = 1,
                                       .exclude_hv = 1};
        long file = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        job->counters->files[thread][i] = file < 0 ? -errno : (int)file;
    }
}

const char *counters_open(event_counters *out, ridge_ctx *ctx, const counter_event *events, size_t count)
{
    out->threads = ridge_ctx_threads(ctx);
    out->n_events = count;
    ridge_parallel_each(ctx, open_on_thread, &(open_job){out, events});
    int cause = 0;
    for (size_t i = 0; i < count; i++) {
        cause = 0;
        for (size_t thread = 0; thread < out->threads; thread++)
            cause = out->files[thread][i] < 0 ? -out->files[thread][i] : cause;
        if (!cause)
            return NULL;
    }
    if (cause == EACCES || cause == EPERM)
        return "perf_event_open is not permitted; see kernel.perf_event_paranoid";
    return cause == EMFILE ? "too many files are open; see ulimit -n" : "this system offers none";
}

void counters_close(event_counters *counters)
{
    for (size_t thread = 0; thread < counters->threads; thread++)
        for (size_t i = 0; i < counters->n_events; i++)
            if (counters->files[thread][i] >= 0)
                close(counters->files[thread][i]);
    counters->threads = 0;
}

void counters_add(counter_reading sums[COUNTERS_MAX_EVENTS], const event_counters *counters, double sign)
{
    for (size_t thread = 0; thread < counters->threads; thread++) {
        for (size_t i = 0; i < counters->n_events; i++) {
            uint64_t values[3];
            int file = counters->files[thread][i];
            if (file < 0 || read(file, values, sizeof values) != sizeof values) {
                sums[i].count = NAN;
                continue;
            }
            sums[i].count += sign * (double)values[0];
            sums[i].enabled += sign * (double)values[1];
            sums[i].running += sign * (double)values[2];
        }
    }
}

double counter_value(counter_reading sum)
{
    return sum.running > 0 ? sum.count * sum.enabled / sum.running : NAN;
}
