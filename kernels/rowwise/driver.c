#include "kernels/core/ctx.h"
#include "kernels/rowwise/kernel.h"

#include <assert.h>

typedef struct {
    const ridge_rowwise_kernel *kernel;
    ridge_mat y, x;
    const ridge_norm *norm;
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
        job->kernel->norm(ridge_mat_row(job->y, i), ridge_mat_row(job->x, i), job->y.cols, job->norm,
                          job->centre);
}

static void normalize(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_norm *norm, bool centre)
{
    assert(y.rows == x.rows && y.cols == x.cols);
    run(ctx, (ridge_op){.kind = RIDGE_OP_NORM, .label = "norm", .n = centre ? 2 : 1, .k = y.cols}, norm_rows,
        (rowwise_job){.y = y, .x = x, .norm = norm, .centre = centre});
}

void ridge_rmsnorm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_norm *norm)
{
    normalize(ctx, y, x, norm, false);
}

void ridge_layernorm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_norm *norm)
{
    normalize(ctx, y, x, norm, true);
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
