/* The clock under load. An addition that needs the result of the one before takes one cycle on every core. */
#include <ridge/environment.h>

#include <ridge/clock.h>

#include <math.h>

enum {
    LINKS = 128,
    TURNS = 4096, /* about 0.2 ms in all */
};

/* The addend is a register of unknown value: recent Intel cores fold the addition of constants. */
static bool run_chain(void)
{
    uint64_t sum = 0, turns = TURNS;
#if defined(__x86_64__)
    __asm__ volatile("1: .rept %c3\n add %2, %0\n .endr\n dec %1\n jnz 1b"
                     : "+&r"(sum), "+&r"(turns)
                     : "r"(&sum), "i"(LINKS)
                     : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: .rept %c3\n add %0, %0, %2\n .endr\n subs %1, %1, 1\n b.ne 1b"
                     : "+&r"(sum), "+&r"(turns)
                     : "r"(&sum), "i"(LINKS)
                     : "cc");
#endif
    return sum != 0 && turns == 0;
}

typedef struct {
    double deadline;
    double ghz[RIDGE_MAX_THREADS];
} chain_job;

/* A run that was interrupted takes much longer than the quickest, and says nothing about the clock. */
static void time_chains(void *arg, size_t index, size_t thread)
{
    (void)index;
    chain_job *job = arg;
    double quickest = INFINITY, total = 0, runs = 0, now = ridge_now();
    do {
        double start = now;
        if (!run_chain())
            break;
        now = ridge_now();
        double seconds = now - start;
        if (1.5 * seconds < quickest)
            total = runs = 0;
        quickest = fmin(quickest, seconds);
        if (seconds <= 1.5 * quickest) {
            total += seconds;
            runs++;
        }
    } while (now < job->deadline);
    job->ghz[thread] = runs > 0 ? runs * LINKS * TURNS / total / 1e9 : NAN;
}

double ridge_clock_ghz(ridge_ctx *ctx, double seconds)
{
    chain_job job = {.deadline = ridge_now() + seconds};
    ridge_parallel_each(ctx, time_chains, &job);
    double sum = 0;
    for (size_t thread = 0; thread < ridge_ctx_threads(ctx); thread++)
        sum += job.ghz[thread];
    return sum / (double)ridge_ctx_threads(ctx);
}
