#include "harness/measure/footprint.h"

#include "kernels/core/common.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

double footprint_of_self(void)
{
    /* getrusage() is the second choice: its figure starts from that of the process that ran us. */
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double kilobytes = (double)usage.ru_maxrss;
    FILE *status = fopen("/proc/self/status", "re");
    if (status) {
        for (char line[256]; fgets(line, sizeof line, status);)
            if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
                kilobytes = strtod(line + strlen("VmHWM:"), NULL);
        fclose(status);
    }
    return kilobytes * 1024;
}

/* In memory that parent and child share. */
typedef struct {
    bool finished;
    double bytes, load_s;
    bool load_cached;
    ridge_status status;
    ridge_error err;
} child_report;

/* Releases nothing, since the process is about to end. */
static ridge_status run_once(const plan_case *one, const run_job *job, ridge_error *err)
{
    /* Notes are left to the parent, which loads the model too. */
    const ridge_progress bar = {.update = job->progress->update, .user = job->progress->user};
    engine_config config = one->subject->config;
    config.threads = one->threads;
    run_engine engine;
    run_crew crew;
    workload work;
    RIDGE_TRY(engine_open(&engine, &config, err));
    RIDGE_TRY(subject_load(one->subject, engine.ctx, &bar, err));
    RIDGE_TRY(crew_open(&crew, &engine, one->subject->model, NULL, &one->crew, err));
    RIDGE_TRY(crew_open_workload(&work, &crew, one->subject->model, &one->shape, job->options->seed, err));
    RIDGE_TRY(workload_fill(&work, err));
    for (work_phase phase = 0; phase < PHASE_END; phase++)
        RIDGE_TRY(workload_run(&work, phase, one->shape.tokens[phase], err));
    return RIDGE_OK;
}

static _Noreturn void be_child(child_report *report, run_plan *plan, const plan_case *one)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* The task's data came along, and is no part of the recipe's memory. */
    task_free(plan->task);
    malloc_trim(0);
    report->status = run_once(one, plan->job, &report->err);
    report->bytes = footprint_of_self();
    report->load_s = one->subject->load_s;
    report->load_cached = one->subject->load_cached;
    report->finished = true;
    _exit(0);
}

static ridge_status await_child(pid_t child, const child_report *report, const char *recipe, ridge_error *err)
{
    int how = 0;
    while (waitpid(child, &how, 0) < 0 && errno == EINTR)
        continue;
    if (!report->finished)
        return ridge_fail(err, RIDGE_SYSTEM, "the process that measures the memory of %s ended early: %s",
                          recipe, WIFSIGNALED(how) ? strsignal(WTERMSIG(how)) : "it exited");
    if (report->status != RIDGE_OK)
        return ridge_fail(err, report->status, "%s", report->err.message);
    return RIDGE_OK;
}

ridge_status footprint_of_case(double *bytes, run_plan *plan, const plan_case *one, ridge_error *err)
{
    child_report *report =
        mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED)
        return ridge_out_of_memory(err);
    malloc_trim(0);
    pid_t child = fork();
    if (child == 0)
        be_child(report, plan, one);
    ridge_status status = child < 0
                              ? ridge_fail(err, RIDGE_SYSTEM, "cannot start a process: %s", strerror(errno))
                              : await_child(child, report, one->subject->recipe.name, err);
    *bytes = report->bytes;
    one->subject->load_s = report->load_s;
    one->subject->load_cached = report->load_cached;
    munmap(report, sizeof *report);
    return status;
}
