/* What the lab times: one variant at one shape, on a stage that all the variants share.
 *
 * Where memory happens to lie can change a kernel's speed by several percent, for the life of a process. So
 * workloads own no inputs. They all use the stage's activations and outputs, and copy their weights to the
 * stage when their turn comes. */
#ifndef RIDGE_LAB_WORKLOADS_H
#define RIDGE_LAB_WORKLOADS_H

#include "harness/lab/shapes.h"
#include "kernels/core/memory.h"

#include <ridge/attention.h>
#include <ridge/gemm.h>

/* Weights, keys and values repeat after this many rows, so that a workload need keep only so many. */
#define WORKLOAD_PERIOD RIDGE_PAGE

typedef enum {
    WEIGHTS_HOT,  /* one copy, read again and again */
    WEIGHTS_COLD, /* copies that fill several times the caches, read in turn as a model's layers are */
    /* The same, with the copies of all the workloads laid out alternately, so that none is ever copied again.
     */
    WEIGHTS_COLD_TOGETHER,
} weights_mode;

typedef struct kernel_workload kernel_workload;

typedef struct {
    ridge_ctx *ctx;
    weights_mode mode;
    ridge_arena memory;
    char *weights;
    size_t weight_bytes;
    const kernel_workload *holder; /* whose weights are there, if they are one workload's */
} kernel_stage;

struct kernel_workload {
    /* The caller sets these, and zeroes the rest. The CPU must be able to run the variant. */
    const ridge_variant *variant;
    const ridge_format *format;
    kernel_shape shape;
    ridge_tuning tuning; /* replaces the context's, if it names a variant */

    /* What a first run showed. */
    ridge_cost cost;
    size_t threads;
    bool cold;
    double seconds;
    double error;    /* see workload_error() */
    uint64_t digest; /* of the output's bits */

    kernel_stage *stage;
    ridge_mat x, y;
    ridge_mat source; /* one period of weights, or of keys and then values, before rounding */
    ridge_matrix w;
    ridge_kv kv;
    uint32_t *pages;
    char *period;                      /* the source, packed */
    size_t period_bytes, stored_bytes; /* of that, and of one whole copy */
    size_t offset, stride, copies;     /* where the copies are on the stage */
    size_t next;
};

/* Prepares the workloads, and runs each once. They and the stage must stay where they are. Close the stage
 * whether or not this succeeds. */
ridge_status stage_open(kernel_stage *out, run_engine *engine, kernel_workload *works, size_t count,
                        weights_mode mode, uint64_t seed, ridge_error *err);
void stage_close(kernel_stage *stage);

/* Call before each turn, outside what is timed. */
void workload_enter(kernel_workload *work);
void workload_call(kernel_workload *work, uint64_t calls);

static inline bool workload_streams(const kernel_workload *work)
{
    return kind_streams(work->shape.kind);
}

/* After a run: the root mean square of the output's error over that of the output, on a sample of it. The
 * reference is float64 on the inputs before any rounding, so this includes what the format loses. */
double workload_error(const kernel_workload *work);

/* Sets the fields that say what was timed: format, shape, operation, weights and threads. */
void workload_describe(json_t *fields, const kernel_workload *work);

#endif
