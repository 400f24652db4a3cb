#include "kernels/core/ctx.h"
#include "kernels/rowwise/kernel.h"

#include <assert.h>

typedef struct {
    const ridge_rowwise_kernel *kernel;
    ridge_mat y, x;
    const ridge_norm *norm;
    size_t width; /* of what is normed at a time: a row, or a head */
    bool centre;
} rowwise_job;

static void run(ridge_ctx *ctx, ridge_op op, ridge_rows_task *task, rowwise_job job)
{
    if (job.y.rows == 0)
        return;
    job.kernel = ridge_rowwise_select(ctx);
    op.variant = &job.kernel->variant;
    op.format = &ridge_format_f32;
    op.m = job.y.rows;
    if (ridge_op_begin(ctx, &op))
        ridge_parallel_rows(ctx, job.y.rows, job.y.cols, task, &job);
    ridge_op_end(ctx, &op);
}

static void norm_rows(void *arg, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const rowwise_job *job = arg;
    for (size_t i = begin; i < end; i++)
        for (size_t col = 0; col < job->y.cols; col += job->width)
            job->kernel->norm(ridge_mat_row(job->y, i) + col, ridge_mat_row(job->x, i) + col, job->width,
                              job->norm, job->centre);
}

static void normalize(ridge_ctx *ctx, const char *label, rowwise_job job)
{
    assert(job.y.rows == job.x.rows && job.y.cols == job.x.cols && job.y.cols % job.width == 0);
    run(ctx, (ridge_op){.kind = RIDGE_OP_NORM, .label = label, .n = job.norm->bias ? 2 : 1, .k = job.width},
        norm_rows, job);
}

void ridge_rmsnorm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_norm *norm)
{
    normalize(ctx, "norm", (rowwise_job){.y = y, .x = x, .norm = norm, .width = y.cols});
}

void ridge_layernorm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_norm *norm)
{
    normalize(ctx, "norm", (rowwise_job){.y = y, .x = x, .norm = norm, .width = y.cols, .centre = true});
}

void ridge_rmsnorm_heads(ridge_ctx *ctx, ridge_mat x, size_t head_dim, const ridge_norm *norm)
{
    normalize(ctx, "head_norm", (rowwise_job){.y = x, .x = x, .norm = norm, .width = head_dim});
}

static void rope_rows(void *arg, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const rowwise_job *job = arg;
    size_t head_dim = job->x.cols;
    for (size_t i = begin; i < end; i++)
        job->kernel->rope(ridge_mat_row(job->y, i), job->y.cols / head_dim, head_dim,
                          ridge_mat_row(job->x, i));
}

void ridge_rope(ridge_ctx *ctx, ridge_mat x, ridge_mat turns)
{
    assert(x.rows == turns.rows && turns.cols % 2 == 0 && x.cols % turns.cols == 0);
    run(ctx, (ridge_op){.kind = RIDGE_OP_ROPE, .label = "rope", .n = x.cols / turns.cols, .k = turns.cols},
        rope_rows, (rowwise_job){.y = x, .x = turns});
}
