#include "harness/lab/trial.h"

#include "kernels/core/ctx.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t check_fork(void)
{
    fflush(NULL);
    pid_t child = fork();
    if (child != 0)
        return child;
    static const int endings[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGALRM};
    sigset_t none;
    for (size_t i = 0; i < RIDGE_COUNT(endings); i++)
        signal(endings[i], SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what a plug-in prints stays out of the results */
    return 0;
}

void check_describe_end(char *text, size_t size, int how, size_t timeout_s)
{
    if (!WIFSIGNALED(how))
        snprintf(text, size, "exited with status %d", WEXITSTATUS(how));
    else if (WTERMSIG(how) == SIGALRM)
        snprintf(text, size, "hung: no answer in %zu s (see --check-timeout)", timeout_s);
    else
        snprintf(text, size, "crashed: %s", strsignal(WTERMSIG(how)));
}

static void run_checks(kernel_trial *trial, const check_request *request)
{
    static void (*const checks[RIDGE_KERNEL_END])(kernel_trial *) = {
        [RIDGE_KERNEL_GEMM] = check_gemm,
        [RIDGE_KERNEL_ATTENTION] = check_attention,
        [RIDGE_KERNEL_DEQUANT] = check_dequant,
        [RIDGE_KERNEL_ROWWISE] = check_rowwise,
    };
    if (request->variant) {
        ridge_ctx_prefer(trial->ctx, request->variant);
        checks[request->variant->kind](trial);
    } else {
        check_definition(trial);
    }
}

static _Noreturn void run_trial(trial_report *report, const check_request *request)
{
    kernel_trial trial = {.variant = request->variant,
                          .format = request->variant ? request->variant->format : request->format,
                          .registry = request->registry,
                          .random = {request->seed},
                          .timeout_s = request->timeout_s,
                          .quick = request->quick,
                          .verdict = &report->verdict,
                          .report = report};
    /* All else is scalar and built in, so that a failure belongs to this variant. */
    ridge_ctx_options options = {.version = RIDGE_API_VERSION, .threads = 2, .isa = RIDGE_ISA_SCALAR};
    if (ridge_ctx_create(&trial.ctx, &options, NULL) != RIDGE_OK)
        trial_starve(&trial);
    trial_begin(&trial);
    run_checks(&trial, request);
    trial_end_case(&trial);
    if (ridge_ctx_check(trial.ctx, NULL) != RIDGE_OK)
        trial_starve(&trial);
    report->finished = true;
    _exit(0);
}

static ridge_status await_trial(trial_report *report, const check_request *request, ridge_error *err)
{
    assert(request->variant || request->format);
    const char *name = request->variant ? request->variant->name : request->format->name;
    pid_t child = check_fork();
    if (child == 0)
        run_trial(report, request);
    int how = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &how, 0)) < 0)
        return ridge_fail(err, RIDGE_SYSTEM, "cannot start a process to check %s: %s", name, strerror(errno));
    if (report->starved)
        return ridge_fail(err, RIDGE_NO_MEMORY, "out of memory or threads while checking %s", name);
    char *failure = report->verdict.failure;
    if (!report->finished && !*failure) {
        check_describe_end(failure, sizeof report->verdict.failure, how, request->timeout_s);
        trial_explain_fault(report);
    }
    return RIDGE_OK;
}

ridge_status check_run(check_verdict *out, const check_request *request, ridge_error *err)
{
    trial_report *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return ridge_out_of_memory(err);
    ridge_status status = await_trial(shared, request, err);
    *out = shared->verdict;
    munmap(shared, sizeof *shared);
    return status;
}
