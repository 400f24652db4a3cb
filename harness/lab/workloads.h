/* What `ridge kernels bench` times: one variant on one shape, with seeded inputs. */
#ifndef RIDGE_LAB_WORKLOADS_H
#define RIDGE_LAB_WORKLOADS_H

#include "kernels/core/memory.h"

#include <ridge/attention.h>
#include <ridge/gemm.h>

typedef struct kernel_workload {
    const ridge_variant *variant;
    const ridge_format *format;
    char shape[64];
    double flops, bytes; /* of one run */
    size_t threads;
    void (*run)(const struct kernel_workload *work);
    /* What run works on. */
    ridge_ctx *ctx;
    ridge_arena memory;
    ridge_mat x, y;
    void *stored;
    ridge_matrix w;
    ridge_kv kv;
    ridge_segment segment;
    ridge_mask mask;
} kernel_workload;

/* How many shapes a kind of kernel is timed on, for one format. */
size_t workload_shapes(ridge_kernel_kind kind, const ridge_format *format);

/* The CPU must be able to run the variant. Release the workload whether or not this succeeds. */
ridge_status workload_create(kernel_workload *out, ridge_ctx *ctx, const ridge_variant *variant,
                             const ridge_format *format, size_t shape, uint64_t seed, ridge_error *err);
void workload_release(kernel_workload *work);

#endif
