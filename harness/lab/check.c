#include "harness/lab/trial.h"

#include "kernels/core/ctx.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_trial(check_verdict *verdict, const ridge_variant *variant, uint64_t seed)
{
    static void (*const checks[RIDGE_KERNEL_END])(kernel_trial *) = {
        [RIDGE_KERNEL_GEMM] = check_gemm,
        [RIDGE_KERNEL_ATTENTION] = check_attention,
        [RIDGE_KERNEL_DEQUANT] = check_dequant,
        [RIDGE_KERNEL_ROWWISE] = check_rowwise,
    };
    /* A fault is an answer here: no handler of the parent's, and no core file. */
    signal(SIGSEGV, SIG_DFL);
    signal(SIGBUS, SIG_DFL);
    signal(SIGILL, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    /* All else is scalar, so that a failure belongs to this variant. */
    ridge_ctx_options options = {.version = RIDGE_API_VERSION, .threads = 2, .isa = RIDGE_ISA_SCALAR};
    kernel_trial trial = {.variant = variant, .random = {seed}, .verdict = verdict};
    if (ridge_ctx_create(&trial.ctx, &options, NULL) != RIDGE_OK)
        _exit(CHECK_EXIT_ENVIRONMENT);
    ridge_ctx_prefer(trial.ctx, variant);
    checks[variant->kind](&trial);
    _exit(ridge_ctx_check(trial.ctx, NULL) == RIDGE_OK ? 0 : CHECK_EXIT_ENVIRONMENT);
}

static ridge_status await_trial(check_verdict *verdict, const ridge_variant *variant, uint64_t seed,
                                ridge_error *err)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        run_trial(verdict, variant, seed);
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return ridge_fail(err, RIDGE_SYSTEM, "cannot start a process to check %s: %s", variant->name,
                          strerror(errno));
    if (WIFEXITED(status) && WEXITSTATUS(status) == CHECK_EXIT_ENVIRONMENT)
        return ridge_fail(err, RIDGE_NO_MEMORY, "out of memory or threads while checking %s", variant->name);
    if (WIFSIGNALED(status))
        snprintf(verdict->failure, sizeof verdict->failure, "crashed: %s", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        snprintf(verdict->failure, sizeof verdict->failure, "exited with status %d", WEXITSTATUS(status));
    return RIDGE_OK;
}

ridge_status check_variant(check_verdict *out, const ridge_variant *variant, uint64_t seed, ridge_error *err)
{
    check_verdict *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return ridge_out_of_memory(err);
    ridge_status status = await_trial(shared, variant, seed, err);
    *out = *shared;
    munmap(shared, sizeof *shared);
    return status;
}
