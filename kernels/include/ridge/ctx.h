/* A context holds all that kernels need to run: threads, the choice of variants, memory and an observer.
 * There are no globals. One thread at a time may use a context; any number of contexts may share weights. */
#ifndef RIDGE_CTX_H
#define RIDGE_CTX_H

#include <ridge/op.h>
#include <ridge/registry.h>

#define RIDGE_MAX_THREADS 1024

typedef struct ridge_ctx ridge_ctx;

/* Equal parts, end to end, that threads share in order: thread t of n starts on those from count * t / n. */
typedef struct {
    const void *data;
    size_t count, part_bytes;
} ridge_parts;

/* alloc returns zeroed memory aligned to 64 bytes, or NULL. share may be NULL; it is told of each matrix of
 * weights within such memory before any of it is written, and may put each thread's share near that thread.
 */
typedef struct {
    void *(*alloc)(void *user, size_t bytes);
    void (*release)(void *user, void *memory, size_t bytes);
    void *user;
    void (*share)(void *user, ridge_parts matrix);
} ridge_allocator;

/* What suits one variant on one machine, as `ridge kernels tune` finds it. A size of 0 is the default, and no
 * size changes a result's bits. The sizes are for GEMM. */
typedef struct {
    const ridge_variant *variant;
    bool preferred;        /* it comes before variants of higher priority, though after those named */
    size_t block_bytes;    /* many tokens: the weights of one task */
    size_t tasks_a_thread; /* many tokens: how finely the work is cut */
    size_t many_from;      /* the fewest tokens for the many-token path; can only be lowered */
    size_t streams;        /* few tokens: places that a thread reads at once; can only be lowered */
} ridge_tuning;

/* Zero is the default of every field but version. */
typedef struct {
    unsigned version; /* RIDGE_API_VERSION */
    size_t threads;   /* the caller's included; default 1 */
    ridge_isa isa;
    /* Names of variants to use wherever they fit, whatever their priority. */
    const char *const *kernels;
    size_t n_kernels;
    /* Operations are reported to the observer and not computed, and matrices hold no weights. */
    bool dry_run;
    ridge_allocator allocator;
    /* Called once on each thread before ridge_ctx_create() returns, to pin it. Thread 0 is the caller. */
    void (*thread_start)(void *user, size_t thread);
    void *thread_user;
    /* Borrowed for the context's life. Entries for variants that it cannot run have no effect. */
    const ridge_tuning *tunings;
    size_t n_tunings;
    const ridge_registry *registry; /* to choose from; by default, what is built in */
    /* Each thread's NUMA node, if known: a thread that has done its share helps its own node first. */
    const unsigned *thread_nodes;
} ridge_ctx_options;

ridge_status ridge_ctx_create(ridge_ctx **out, const ridge_ctx_options *options, ridge_error *err);
void ridge_ctx_free(ridge_ctx *ctx);

size_t ridge_ctx_threads(const ridge_ctx *ctx);
const ridge_registry *ridge_ctx_registry(const ridge_ctx *ctx);

/* The features that the context may use: the CPU's, less what its isa option masks. */
ridge_cpu ridge_ctx_cpu(const ridge_ctx *ctx);

/* Why the context does without a feature of the CPU that its options allow, in one line; or NULL. */
const char *ridge_ctx_withheld(const ridge_ctx *ctx);

/* The variant that the context uses for a kind of kernel and a format; NULL if none takes the format. */
const ridge_variant *ridge_ctx_select(const ridge_ctx *ctx, ridge_kernel_kind kind,
                                      const ridge_format *format);

/* Replaces the observer. NULL removes it. */
void ridge_ctx_observe(ridge_ctx *ctx, const ridge_observer *observer);

/* Operations return nothing, so that a forward pass reads plainly. Their one failure is to run out of
 * scratch memory, after which they do nothing. This reports such a failure, and clears it. */
ridge_status ridge_ctx_check(ridge_ctx *ctx, ridge_error *err);

typedef void ridge_task(void *arg, size_t index, size_t thread);

/* Runs task for each index below count, and returns when all are done. Each thread starts on its own
 * contiguous share, in order, then takes what others have left. Tasks may not start parallel work. */
void ridge_parallel_for(ridge_ctx *ctx, size_t count, ridge_task *task, void *arg);

/* Runs task exactly once on every thread, with index equal to thread. */
void ridge_parallel_each(ridge_ctx *ctx, ridge_task *task, void *arg);

/* A run of bytes that belongs to someone else. */
typedef struct {
    const void *data;
    size_t bytes;
} ridge_span;

#endif
