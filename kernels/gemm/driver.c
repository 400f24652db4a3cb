/* The one GEMM driver: prepares activations, cuts the work into tiles for a variant, and finishes each tile.
 *
 * Work is only ever split by tokens and by panels, never along k, so no sum depends on how it was split. */
#include "kernels/core/common.h"
#include "kernels/core/ctx.h"
#include "kernels/dequant/kernel.h"
#include "kernels/gemm/kernel.h"
#include "kernels/rowwise/kernel.h"

#include <assert.h>

enum {
    /* The weights of one task of the many-token path. They stay in L2, which is 512 kB or more on current
     * servers, while the tokens stream past. */
    BLOCK_BYTES = 192 << 10,
    /* Enough tasks that the last one leaves little idle time. */
    TASKS_A_THREAD = 12,
    /* Tokens that share one expansion of the weights, if they must be split to give every thread work. */
    LEAST_ROWS = 48,
    /* Weights that one task of the few-token path reads at least: claiming a task costs an atomic operation.
     */
    FEW_TASK_BYTES = 16 << 10,
};

typedef struct {
    ridge_mat y, x;
    ridge_matrix w;
    ridge_epilogue epilogue;
    ridge_tuning tuning;
    const ridge_rowwise_kernel *rowwise;
    void (*quantize)(void *dst, const float *src, size_t width);
    ridge_scratch scratch; /* shared: prepared activations; a thread's: expanded panels */
    const char *prepared;
    size_t prepared_stride;
    size_t panels;
    union {
        struct {
            size_t shares, tasks_a_share, steps_a_task;
        } few;
        struct {
            size_t panel_bytes, block_panels, blocks, block_rows;
        } many;
    };
} gemm_job;

typedef float tile_sums[RIDGE_GEMM_MAX_ROWS * RIDGE_GEMM_SUMS_STRIDE];

ridge_tuning ridge_gemm_tuning(const ridge_ctx *ctx, const ridge_variant *variant)
{
    const ridge_gemm_kernel *kernel = (const ridge_gemm_kernel *)variant;
    ridge_tuning t = {.variant = variant};
    for (size_t i = 0; i < ctx->n_tunings; i++)
        if (ctx->tunings[i].variant == variant)
            t = ctx->tunings[i];
    t.block_bytes = t.block_bytes ? t.block_bytes : kernel->block_bytes;
    t.block_bytes = t.block_bytes ? t.block_bytes : BLOCK_BYTES;
    t.tasks_a_thread = t.tasks_a_thread ? t.tasks_a_thread : TASKS_A_THREAD;
    t.many_from = ridge_min(t.many_from ? t.many_from : SIZE_MAX, kernel->few_rows + 1);
    t.streams = ridge_min(t.streams ? t.streams : SIZE_MAX, kernel->streams);
    return t;
}

static void prepare_rows(void *arg, size_t begin, size_t end, size_t thread)
{
    (void)thread;
    const gemm_job *job = arg;
    for (size_t i = begin; i < end; i++)
        job->quantize(job->scratch.shared + i * job->prepared_stride, ridge_mat_row(job->x, i), job->x.cols);
}

/* The part of the output that some tokens and panels give. */
static ridge_mat output_of(const gemm_job *job, size_t row, size_t rows, size_t panel, size_t panels)
{
    size_t width = job->epilogue.gated ? RIDGE_PANEL / 2 : RIDGE_PANEL, first = panel * width;
    return ridge_mat_cols(ridge_mat_rows(job->y, row, rows), first,
                          ridge_min(panels * width, job->y.cols - first));
}

static void finish(const gemm_job *job, ridge_mat y, const float *sums, size_t panel)
{
    const float *bias = job->w.bias ? job->w.bias + panel * RIDGE_PANEL : NULL;
    job->rowwise->finish(y, sums, RIDGE_GEMM_SUMS_STRIDE, bias, job->epilogue);
}

static const char *packed_panel(const gemm_job *job, size_t panel)
{
    return (const char *)job->w.data + panel * job->w.panel_bytes;
}

/* Each thread has one contiguous share of the panels, cut into as many streams as the variant wants. A step
 * takes the next panel of every stream, so a thread's consecutive tasks carry each stream on. */
static void few_task(void *arg, size_t index, size_t thread)
{
    (void)thread;
    const gemm_job *job = arg;
    const ridge_gemm_kernel *kernel = job->w.kernel;
    size_t share = index / job->few.tasks_a_share,
           step = index % job->few.tasks_a_share * job->few.steps_a_task;
    size_t begin = job->panels * share / job->few.shares, end = job->panels * (share + 1) / job->few.shares;
    size_t length = ridge_div_up(end - begin, job->tuning.streams);

    _Alignas(64) tile_sums sums;
    ridge_gemm_tile tile = {.sums = sums,
                            .x = job->prepared,
                            .x_stride = job->prepared_stride,
                            .w_stride = length * job->w.panel_bytes,
                            .rows = job->y.rows,
                            .k = job->w.cols};
    if (kernel->few_enters)
        kernel->enter(tile.rows);
    for (size_t last = ridge_min(length, step + job->few.steps_a_task); step < last; step++) {
        tile.w = packed_panel(job, begin + step);
        tile.panels = ridge_div_up(end - begin - step, length);
        kernel->few(&tile);
        for (size_t stream = 0; stream < tile.panels; stream++) {
            size_t panel = begin + step + stream * length;
            finish(job, output_of(job, 0, tile.rows, panel, 1), sums + stream * RIDGE_PANEL, panel);
        }
    }
    if (kernel->few_enters)
        kernel->leave();
}

static size_t plan_few(gemm_job *job, size_t threads)
{
    size_t streams = job->tuning.streams;
    job->few.shares = ridge_min(threads, job->panels);
    job->few.steps_a_task = ridge_div_up(FEW_TASK_BYTES, streams * job->w.panel_bytes);
    size_t steps = ridge_div_up(ridge_div_up(job->panels, job->few.shares), streams);
    job->few.tasks_a_share = ridge_div_up(steps, job->few.steps_a_task);
    return job->few.shares * job->few.tasks_a_share;
}

static void prefetch_output(ridge_mat y)
{
    for (size_t row = 0; row < y.rows; row++)
        for (size_t i = 0; i < y.cols; i += 64 / sizeof(float))
            __builtin_prefetch(ridge_mat_row(y, row) + i, 1);
}

/* One block of panels against a run of tokens. The next block is prefetched meanwhile. */
static void many_task(void *arg, size_t index, size_t thread)
{
    const gemm_job *job = arg;
    const ridge_gemm_kernel *kernel = job->w.kernel;
    size_t panel = index % job->many.blocks * job->many.block_panels;
    size_t row = index / job->many.blocks * job->many.block_rows;
    size_t end = ridge_min(job->y.rows, row + job->many.block_rows);

    _Alignas(64) tile_sums sums;
    ridge_gemm_tile tile = {.sums = sums,
                            .w = packed_panel(job, panel),
                            .x_stride = job->prepared_stride,
                            .w_stride = job->many.panel_bytes,
                            .panels = ridge_min(job->many.block_panels, job->panels - panel),
                            .k = job->w.cols};
    tile.ahead = packed_panel(job, panel + tile.panels);
    tile.ahead_bytes =
        ridge_div_up(tile.panels * job->w.panel_bytes, ridge_div_up(end - row, kernel->many_rows));
    if (kernel->expand) {
        char *expanded = ridge_scratch_of(&job->scratch, thread);
        for (size_t i = 0; i < tile.panels; i++)
            kernel->expand(expanded + i * tile.w_stride, packed_panel(job, panel + i), &job->w);
        tile.w = expanded;
    }
    for (; row < end; row += tile.rows, tile.ahead += tile.ahead_bytes) {
        tile.x = job->prepared + row * job->prepared_stride;
        size_t rows = ridge_min(kernel->many_rows, end - row);
        if (kernel->enter && rows != tile.rows)
            kernel->enter(rows);
        tile.rows = rows;
        ridge_mat y = output_of(job, row, tile.rows, panel, tile.panels);
        prefetch_output(y);
        kernel->many(&tile);
        finish(job, y, sums, panel);
    }
    if (kernel->leave)
        kernel->leave();
}

static size_t plan_many(gemm_job *job, size_t threads)
{
    const ridge_gemm_kernel *kernel = job->w.kernel;
    size_t wanted = threads == 1 ? 1 : threads * job->tuning.tasks_a_thread;
    job->many.panel_bytes =
        kernel->expand ? ridge_round_up(kernel->expanded_bytes(job->w.cols), 64) : job->w.panel_bytes;
    size_t fitting = ridge_min(job->tuning.block_bytes / job->many.panel_bytes, RIDGE_GEMM_MAX_PANELS);
    size_t panels = ridge_min(fitting, ridge_max(2, job->panels / wanted)),
           step = ridge_max(1, kernel->many_panels);
    job->many.block_panels = ridge_max(step, panels / step * step);
    job->many.blocks = ridge_div_up(job->panels, job->many.block_panels);

    size_t runs = ridge_max(1, ridge_min(wanted / job->many.blocks, job->y.rows / LEAST_ROWS));
    job->many.block_rows = ridge_round_up(ridge_div_up(job->y.rows, runs), kernel->many_rows);
    return job->many.blocks * ridge_div_up(job->y.rows, job->many.block_rows);
}

static void multiply(ridge_ctx *ctx, gemm_job *job)
{
    const ridge_gemm_kernel *kernel = job->w.kernel;
    bool few = job->y.rows < job->tuning.many_from, rounded = kernel->activations != &ridge_format_f32;
    size_t tasks = few ? plan_few(job, ctx->threads) : plan_many(job, ctx->threads);
    /* An odd number of cache lines, so that a tile's rows fall in different sets. */
    size_t row_bytes = rounded ? ridge_round_up(kernel->activations->row_bytes(job->x.cols), 64) | 64 : 0;
    size_t thread_bytes = !few && kernel->expand ? job->many.block_panels * job->many.panel_bytes : 0;
    if (!ridge_ctx_scratch(ctx, &job->scratch, job->x.rows * row_bytes, thread_bytes))
        return;

    job->prepared = rounded ? job->scratch.shared : (const char *)job->x.data;
    job->prepared_stride = rounded ? row_bytes : job->x.stride * sizeof(float);
    if (rounded) {
        job->quantize = ridge_dequant_select(ctx, kernel->activations).quantize;
        ridge_parallel_rows(ctx, job->x.rows, job->x.cols, prepare_rows, job);
    }
    ridge_parallel_for(ctx, tasks, few ? few_task : many_task, job);
}

void ridge_gemm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_matrix *w, ridge_epilogue epilogue)
{
    assert(w->kernel && x.cols == w->cols && y.rows == x.rows &&
           y.cols * (epilogue.gated ? 2 : 1) == w->rows);
    if (x.rows == 0 || (ctx->tap.see && !ctx->tap.see(ctx->tap.user, x, w->data, w->label)))
        return;
    ridge_op op = {.kind = RIDGE_OP_GEMM,
                   .label = w->label,
                   .variant = &w->kernel->variant,
                   .format = w->format,
                   .activations = w->kernel->activations,
                   .arith = w->kernel->arith,
                   .m = x.rows,
                   .n = w->rows,
                   .k = w->cols,
                   .bias = w->bias != NULL};
    gemm_job job = {.y = y,
                    .x = x,
                    .w = *w,
                    .epilogue = epilogue,
                    .tuning = ridge_gemm_tuning(ctx, &w->kernel->variant),
                    .rowwise = ridge_rowwise_select(ctx),
                    .panels = ridge_div_up(w->rows, RIDGE_PANEL)};
    if (ridge_op_begin(ctx, &op))
        multiply(ctx, &job);
    ridge_op_end(ctx, &op);
}
