/* Google Benchmark, from C. It chooses the iterations, repeats, and interleaves the cases at random. Times
 * are wall times. */
#ifndef RIDGE_MEASURE_GBENCH_H
#define RIDGE_MEASURE_GBENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <ridge/error.h>

typedef struct {
    const char *name;
    void (*before)(void *user); /* this and `after` are not timed */
    void (*run)(void *user, uint64_t iterations);
    void (*after)(void *user);
    void (*sample)(void *user, double seconds); /* for each repetition: the time of one iteration */
    void *user;
} gbench_case;

/* Takes --benchmark_* flags, which override the repetitions and the least time of each. Once for each
 * process. */
ridge_status gbench_configure(size_t repetitions, double seconds, char *const *flags, size_t n_flags,
                              ridge_error *err);

/* A case that --benchmark_filter leaves out gets no samples. */
ridge_status gbench_run(const gbench_case *cases, size_t count, ridge_error *err);

#ifdef __cplusplus
}
#endif

#endif
