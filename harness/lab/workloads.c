#include "harness/lab/workloads.h"

#include "kernels/attention/kernel.h"
#include "kernels/core/ctx.h"
#include "kernels/core/random.h"
#include "kernels/dequant/kernel.h"
#include "kernels/formats/half.h"
#include "kernels/gemm/kernel.h"
#include "kernels/rowwise/kernel.h"

#include <ridge/clock.h>
#include <ridge/dequant.h>

/* With a line between rows, as a model's activations have. */
static ridge_mat padded(size_t rows, size_t cols)
{
    return (ridge_mat){NULL, rows, cols, cols + 16};
}

static size_t floats_in(ridge_mat m)
{
    return m.rows * m.stride;
}

/* Sets the sizes. */
static ridge_status plan(kernel_workload *work, ridge_error *err)
{
    const kernel_shape *s = &work->shape;
    if (s->kind == RIDGE_KERNEL_GEMM) {
        RIDGE_TRY(ridge_matrix_plan_with(&work->w, (const ridge_gemm_kernel *)work->variant, s->name,
                                         work->format, s->n, s->k, err));
        work->x = padded(s->m, s->k);
        work->y = padded(s->m, s->n);
        work->source = padded(WORKLOAD_PERIOD, s->k);
        work->period_bytes = WORKLOAD_PERIOD / RIDGE_PANEL * work->w.panel_bytes;
        work->stored_bytes = ridge_matrix_bytes(&work->w);
    } else if (s->kind == RIDGE_KERNEL_ATTENTION) {
        work->kv =
            ridge_kv_for((const ridge_attention_kernel *)work->variant, work->format, s->kv_heads, s->k);
        work->x = work->y = padded(s->m, s->n * s->k);
        work->source = padded(WORKLOAD_PERIOD, 2 * s->kv_heads * s->k);
        work->period_bytes = work->kv.page_bytes;
        work->stored_bytes = ridge_div_up(s->keys, RIDGE_PAGE) * work->kv.page_bytes;
    } else {
        work->x = padded(s->m, s->k);
        work->y = padded(s->m, s->function == ROWS_SWIGLU ? s->k / 2 : s->k);
        work->period_bytes = work->stored_bytes = s->m * work->format->row_bytes(s->k);
    }
    work->stride = ridge_round_up(work->stored_bytes, 64);
    return RIDGE_OK;
}

static void pack_period(kernel_workload *work, void *spare_row)
{
    ridge_ctx *ctx = work->stage->ctx;
    const kernel_shape *s = &work->shape;
    if (s->kind == RIDGE_KERNEL_GEMM) {
        ridge_matrix period = work->w;
        period.rows = WORKLOAD_PERIOD;
        period.data = work->period;
        for (size_t row = 0; row < period.rows; row++) {
            ridge_quantize(ctx, spare_row, work->format, ridge_mat_row(work->source, row), s->k);
            ridge_matrix_set_row(&period, row, spare_row);
        }
    } else if (s->kind == RIDGE_KERNEL_ATTENTION) {
        size_t width = s->kv_heads * s->k;
        work->kv.pages = work->period;
        ridge_kv_append(ctx, &work->kv, ridge_mat_cols(work->source, 0, width),
                        ridge_mat_cols(work->source, width, width),
                        &(ridge_segment){RIDGE_PAGE, 0, RIDGE_PAGE, work->pages}, 1);
    } else if (s->kind == RIDGE_KERNEL_DEQUANT && s->function == ROWS_DEQUANTIZE) {
        for (size_t row = 0; row < s->m; row++)
            work->format->quantize(work->period + row * work->format->row_bytes(s->k),
                                   ridge_mat_row(work->x, row), s->k);
    }
}

static char *copy_at(const kernel_workload *work, size_t index)
{
    return work->stage->weights + work->offset + index * work->stride;
}

static void write_copy(void *arg, size_t index, size_t thread)
{
    (void)thread;
    const kernel_workload *work = arg;
    for (size_t at = 0; at < work->stored_bytes; at += work->period_bytes)
        memcpy(copy_at(work, index) + at, work->period,
               ridge_min(work->period_bytes, work->stored_bytes - at));
}

static void run_dequant(const kernel_workload *work, char *stored, row_function function)
{
    ridge_dequant_kernel kernel = ridge_dequant_complete(work->variant, work->format);
    size_t width = work->x.cols, bytes = work->format->row_bytes(width);
    for (size_t row = 0; row < work->x.rows; row++) {
        if (function == ROWS_QUANTIZE)
            kernel.quantize(stored + row * bytes, ridge_mat_row(work->x, row), width);
        else
            kernel.dequantize(ridge_mat_row(work->y, row), stored + row * bytes, width);
    }
}

/* The first row of x serves as gain and as bias. */
static void run_rowwise(const kernel_workload *work)
{
    const ridge_rowwise_kernel *kernel = (const ridge_rowwise_kernel *)work->variant;
    const ridge_mat x = work->x;
    const ridge_norm norm = {x.data, x.data, 0x1p-16F};
    if (work->shape.function == ROWS_GELU)
        kernel->finish(work->y, x.data, x.stride, x.data, (ridge_epilogue){.activation = RIDGE_ACT_GELU});
    else if (work->shape.function == ROWS_SWIGLU)
        kernel->finish(work->y, x.data, x.stride, NULL,
                       (ridge_epilogue){.activation = RIDGE_ACT_SILU, .gated = true});
    else
        for (size_t row = 0; row < x.rows; row++)
            kernel->norm(ridge_mat_row(work->y, row), ridge_mat_row(x, row), x.cols, &norm, true);
}

static void run_on(kernel_workload *work, char *stored)
{
    ridge_ctx *ctx = work->stage->ctx;
    const kernel_shape *s = &work->shape;
    switch (s->kind) {
    case RIDGE_KERNEL_GEMM:
        work->w.data = stored;
        ridge_gemm(ctx, work->y, work->x, &work->w, (ridge_epilogue){0});
        break;
    case RIDGE_KERNEL_ATTENTION:
        work->kv.pages = stored;
        ridge_attention(ctx, work->y, work->x, &work->kv, s->mask,
                        &(ridge_segment){s->m, s->keys - s->m, s->keys, work->pages}, 1);
        break;
    case RIDGE_KERNEL_DEQUANT:
        run_dequant(work, stored, s->function);
        break;
    default:
        run_rowwise(work);
    }
}

void workload_call(kernel_workload *work, uint64_t calls)
{
    ridge_ctx *ctx = work->stage->ctx;
    const ridge_tuning *tunings = ctx->tunings;
    size_t n_tunings = ctx->n_tunings;
    if (work->tuning.variant) {
        ctx->tunings = &work->tuning;
        ctx->n_tunings = 1;
    }
    for (; calls; calls--) {
        run_on(work, copy_at(work, work->next));
        work->next = work->next + 1 < work->copies ? work->next + 1 : 0;
    }
    ctx->tunings = tunings;
    ctx->n_tunings = n_tunings;
}

void workload_enter(kernel_workload *work)
{
    kernel_stage *stage = work->stage;
    if (stage->mode == WEIGHTS_COLD_TOGETHER || (stage->mode == WEIGHTS_COLD && stage->holder == work))
        return;
    ridge_parallel_for(stage->ctx, work->copies, write_copy, work);
    stage->holder = work;
    work->next = 0;
}

static uint64_t digest_of(ridge_mat y)
{
    ridge_random mixer = {0};
    for (size_t row = 0; row < y.rows; row++)
        for (size_t col = 0; col < y.cols; col++)
            mixer.state = ridge_random_next(&mixer) ^ ridge_float_bits(ridge_mat_row(y, row)[col]);
    return mixer.state;
}

/* Takes FLOPs and bytes from the cost model. A row function's bytes are the floats that go in or come out. */
static ridge_status first_run(kernel_workload *work, ridge_error *err)
{
    ridge_ctx *ctx = work->stage->ctx;
    ridge_tally tally = {0};
    ridge_observer observer = ridge_tally_observer(&tally);
    write_copy(work, 0, 0);
    ridge_ctx_observe(ctx, &observer);
    double began = ridge_now();
    workload_call(work, 1);
    work->seconds = ridge_now() - began;
    ridge_ctx_observe(ctx, NULL);
    work->cost = tally.total;
    ridge_tally_release(&tally);

    work->threads = workload_streams(work) ? ridge_ctx_threads(ctx) : 1;
    if (!workload_streams(work))
        work->cost.bytes = work->x.rows * work->x.cols * sizeof(float);
    if (work->shape.kind == RIDGE_KERNEL_DEQUANT)
        run_dequant(work, copy_at(work, 0), ROWS_DEQUANTIZE);
    work->error = workload_error(work);
    work->digest = digest_of(work->y);
    return ridge_ctx_check(ctx, err);
}

/* Decides how many copies each workload has, and where. Returns the bytes of them all. */
static size_t place_copies(kernel_workload *works, size_t count, weights_mode mode,
                           const ridge_placement *placement)
{
    size_t caches = 0, together = 0, total = 0;
    for (ridge_level level = 0; level < RIDGE_LEVEL_DRAM; level++)
        caches += placement->cache_bytes[level];
    size_t cold = ridge_max(8 * caches, (size_t)256 << 20);
    for (size_t i = 0; mode == WEIGHTS_COLD_TOGETHER && i < count; i++) {
        works[i].offset = together;
        together += works[i].stride;
    }
    for (kernel_workload *work = works; work < works + count; work++) {
        work->stride = mode == WEIGHTS_COLD_TOGETHER ? together : work->stride;
        work->cold = mode != WEIGHTS_HOT && workload_streams(work);
        work->copies = work->cold ? ridge_div_up(cold, work->stride) : 1;
        total = ridge_max(total, work->copies * work->stride);
    }
    return total;
}

static void fill(float *values, size_t count, uint64_t seed)
{
    ridge_random random = {seed};
    for (size_t i = 0; values && i < count; i++)
        values[i] = ridge_random_normal(&random);
}

/* Called twice, as an arena asks. Returns room for one stored row. */
static void *lay_out(kernel_stage *stage, kernel_workload *works, size_t count, uint64_t seed)
{
    size_t n_x = 0, n_y = 0, n_source = 0, n_pages = 0, row_bytes = 0;
    for (const kernel_workload *work = works; work < works + count; work++) {
        n_x = ridge_max(n_x, floats_in(work->x));
        n_y = ridge_max(n_y, floats_in(work->y));
        n_source = ridge_max(n_source, floats_in(work->source));
        n_pages = ridge_max(n_pages, ridge_div_up(work->shape.keys, RIDGE_PAGE));
        row_bytes = ridge_max(row_bytes, work->format->row_bytes(work->shape.k));
    }
    stage->weights = ridge_arena_take(&stage->memory, stage->weight_bytes);
    float *x = ridge_arena_take(&stage->memory, n_x * sizeof *x);
    float *y = ridge_arena_take(&stage->memory, n_y * sizeof *y);
    float *source = ridge_arena_take(&stage->memory, n_source * sizeof *source);
    uint32_t *pages = ridge_arena_take(&stage->memory, n_pages * sizeof *pages);
    fill(x, n_x, seed);
    fill(source, n_source, ~seed);
    for (uint32_t page = 0; pages && page < n_pages; page++)
        pages[page] = page;
    for (kernel_workload *work = works; work < works + count; work++) {
        work->stage = stage;
        work->x.data = x;
        work->y.data = y;
        work->source.data = source;
        work->pages = pages;
        work->period = ridge_arena_take(&stage->memory, work->period_bytes);
    }
    return ridge_arena_take(&stage->memory, row_bytes);
}

ridge_status stage_open(kernel_stage *out, run_engine *engine, kernel_workload *works, size_t count,
                        weights_mode mode, uint64_t seed, ridge_error *err)
{
    *out = (kernel_stage){.ctx = engine->ctx, .mode = mode};
    for (size_t i = 0; i < count; i++)
        RIDGE_TRY(plan(&works[i], err));
    out->weight_bytes = place_copies(works, count, mode, &engine->placement);
    lay_out(out, works, count, seed);

    ridge_environment environment;
    ridge_environment_read(&environment, &engine->placement);
    if ((double)out->memory.used > environment.available_bytes)
        return ridge_fail(err, RIDGE_NO_MEMORY,
                          "these shapes need %.2f GB of memory, and %.2f GB is available",
                          (double)out->memory.used / 1e9, environment.available_bytes / 1e9);
    RIDGE_TRY(ridge_arena_commit(&out->memory, &out->ctx->allocator, "the kernels' inputs", err));
    void *spare_row = lay_out(out, works, count, seed);
    for (kernel_workload *work = works; work < works + count; work++) {
        pack_period(work, spare_row);
        RIDGE_TRY(first_run(work, err));
        if (mode == WEIGHTS_COLD_TOGETHER)
            ridge_parallel_for(out->ctx, work->copies, write_copy, work);
    }
    return RIDGE_OK;
}

void stage_close(kernel_stage *stage)
{
    ridge_arena_release(&stage->memory);
}

void workload_describe(json_t *fields, const kernel_workload *work)
{
    result_set_text(fields, "format", work->format->name);
    result_set_text(fields, "shape", work->shape.name);
    result_set_text(fields, "operation", work->shape.label[0] ? work->shape.label : NULL);
    result_set_text(fields, "weights", work->cold ? "cold" : "hot");
    result_set_count(fields, "threads", work->threads);
}
