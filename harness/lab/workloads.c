#include "harness/lab/workloads.h"

#include "kernels/attention/kernel.h"
#include "kernels/core/ctx.h"
#include "kernels/core/random.h"
#include "kernels/dequant/kernel.h"
#include "kernels/gemm/kernel.h"
#include "kernels/rowwise/kernel.h"

#include <ridge/cost.h>
#include <ridge/dequant.h>

#include <stdio.h>

enum {
    WIDTH = 2048,
    ROWS = 16,
    HEAD_DIM = 64
};

/* One token, a few, and many. */
static const size_t gemm_tokens[] = {1, 4, 128};

/* Decoding and prefill with Llama 3.2 1B's heads, and BERT's. */
static const struct {
    const char *name;
    size_t queries, keys, heads, kv_heads;
    bool causal;
} attention_shapes[] = {
    {"decode at 2048", 1, 2048, 32, 8, true},
    {"causal 256", 256, 256, 32, 8, true},
    {"bidirectional 256", 256, 256, 12, 12, false},
};

/* Allocates x, y and `stored`, and fills x. */
static ridge_status allocate(kernel_workload *work, size_t stored_bytes, uint64_t seed, ridge_error *err)
{
    for (int phase = 0; phase < 2; phase++) {
        if (phase == 1)
            RIDGE_TRY(ridge_arena_commit(&work->memory, &work->ctx->allocator, "a kernel's inputs", err));
        work->x.data = ridge_arena_take(&work->memory, work->x.rows * work->x.stride * sizeof(float));
        work->y.data = ridge_arena_take(&work->memory, work->y.rows * work->y.stride * sizeof(float));
        work->stored = ridge_arena_take(&work->memory, stored_bytes);
    }
    ridge_random random = {seed};
    for (size_t i = 0; i < work->x.rows * work->x.stride; i++)
        work->x.data[i] = ridge_random_normal(&random);
    return RIDGE_OK;
}

/* With a line between rows, as a model's activations have. */
static ridge_mat padded(size_t rows, size_t cols)
{
    return (ridge_mat){NULL, rows, cols, cols + 16};
}

/* Runs once, and takes FLOPs and bytes from the cost model. */
static ridge_status count_work(kernel_workload *work, ridge_error *err)
{
    ridge_tally tally = {0};
    ridge_observer observer = ridge_tally_observer(&tally);
    ridge_ctx_observe(work->ctx, &observer);
    work->run(work);
    ridge_ctx_observe(work->ctx, NULL);
    work->flops = (double)ridge_cost_flops(&tally.total);
    work->bytes = (double)tally.total.bytes;
    work->threads = ridge_ctx_threads(work->ctx);
    ridge_tally_release(&tally);
    return ridge_ctx_check(work->ctx, err);
}

static void run_gemm(const kernel_workload *work)
{
    ridge_gemm(work->ctx, work->y, ridge_mat_rows(work->x, 0, work->y.rows), &work->w, (ridge_epilogue){0});
}

static ridge_status create_gemm(kernel_workload *work, size_t shape, uint64_t seed, ridge_error *err)
{
    const size_t m = gemm_tokens[shape];
    snprintf(work->shape, sizeof work->shape, "%zux%dx%d", m, WIDTH, WIDTH);
    RIDGE_TRY(ridge_matrix_plan_with(&work->w, (const ridge_gemm_kernel *)work->variant, "weights",
                                     work->format, WIDTH, WIDTH, err));
    work->x = padded(ridge_max(m, ROWS), WIDTH);
    work->y = padded(m, WIDTH);
    RIDGE_TRY(allocate(work, ridge_matrix_bytes(&work->w), seed, err));
    work->w.data = work->stored;
    for (size_t row = 0; row < WIDTH; row++) {
        ridge_quantize(work->ctx, work->y.data, work->format, ridge_mat_row(work->x, row % ROWS), WIDTH);
        ridge_matrix_set_row(&work->w, row, work->y.data);
    }
    work->run = run_gemm;
    return count_work(work, err);
}

static void run_attention(const kernel_workload *work)
{
    ridge_mat q = ridge_mat_cols(ridge_mat_rows(work->x, 0, work->y.rows), 0, work->y.cols);
    ridge_attention(work->ctx, work->y, q, &work->kv, work->mask, &work->segment, 1);
}

static ridge_status create_attention(kernel_workload *work, size_t shape, uint64_t seed, ridge_error *err)
{
    const size_t queries = attention_shapes[shape].queries, keys = attention_shapes[shape].keys;
    const size_t pages = keys / RIDGE_PAGE, kv_width = attention_shapes[shape].kv_heads * HEAD_DIM;
    snprintf(work->shape, sizeof work->shape, "%s", attention_shapes[shape].name);
    work->kv = ridge_kv_for((const ridge_attention_kernel *)work->variant, work->format, kv_width / HEAD_DIM,
                            HEAD_DIM);
    work->x = padded(keys, WIDTH);
    work->y = padded(queries, attention_shapes[shape].heads * HEAD_DIM);
    RIDGE_TRY(allocate(work, pages * (work->kv.page_bytes + sizeof(uint32_t)), seed, err));
    work->kv.pages = work->stored;
    uint32_t *table = (uint32_t *)((char *)work->stored + pages * work->kv.page_bytes);
    for (uint32_t page = 0; page < pages; page++)
        table[page] = page;
    ridge_kv_append(work->ctx, &work->kv, ridge_mat_cols(work->x, WIDTH - kv_width, kv_width),
                    ridge_mat_cols(work->x, 1, kv_width), &(ridge_segment){keys, 0, keys, table}, 1);
    work->segment = (ridge_segment){queries, keys - queries, keys, table};
    work->mask = attention_shapes[shape].causal ? RIDGE_MASK_CAUSAL : RIDGE_MASK_NONE;
    work->run = run_attention;
    return count_work(work, err);
}

static void run_quantize(const kernel_workload *work)
{
    ridge_dequant_kernel kernel = ridge_dequant_complete(work->variant, work->format);
    for (size_t row = 0, bytes = work->format->row_bytes(WIDTH); row < ROWS; row++)
        kernel.quantize((char *)work->stored + row * bytes, ridge_mat_row(work->x, row), WIDTH);
}

static void run_dequantize(const kernel_workload *work)
{
    ridge_dequant_kernel kernel = ridge_dequant_complete(work->variant, work->format);
    for (size_t row = 0, bytes = work->format->row_bytes(WIDTH); row < ROWS; row++)
        kernel.dequantize(ridge_mat_row(work->y, row), (char *)work->stored + row * bytes, WIDTH);
}

static void run_norm(const kernel_workload *work)
{
    const ridge_norm norm = {work->x.data, work->x.data, 1e-5F};
    for (size_t row = 0; row < ROWS; row++)
        ((const ridge_rowwise_kernel *)work->variant)
            ->norm(ridge_mat_row(work->y, row), ridge_mat_row(work->x, row), WIDTH, &norm, true);
}

static void run_gelu(const kernel_workload *work)
{
    ((const ridge_rowwise_kernel *)work->variant)
        ->finish(work->y, work->x.data, work->x.stride, work->x.data,
                 (ridge_epilogue){.activation = RIDGE_ACT_GELU});
}

static void run_swiglu(const kernel_workload *work)
{
    ((const ridge_rowwise_kernel *)work->variant)
        ->finish(ridge_mat_cols(work->y, 0, WIDTH / 2), work->x.data, work->x.stride, NULL,
                 (ridge_epilogue){.activation = RIDGE_ACT_SILU, .gated = true});
}

typedef struct {
    const char *name;
    void (*run)(const kernel_workload *work);
} row_shape;

static const row_shape dequant_shapes[] = {{"quantize", run_quantize}, {"dequantize", run_dequantize}};
static const row_shape rowwise_shapes[] = {
    {"layer norm", run_norm}, {"GELU", run_gelu}, {"SwiGLU", run_swiglu}};

/* These run on the calling thread. Their bytes are the floats that go in or come out. */
static ridge_status create_rows(kernel_workload *work, row_shape shape, uint64_t seed, ridge_error *err)
{
    snprintf(work->shape, sizeof work->shape, "%s %dx%d", shape.name, ROWS, WIDTH);
    work->x = work->y = padded(ROWS, WIDTH);
    RIDGE_TRY(allocate(work, ROWS * work->format->row_bytes(WIDTH), seed, err));
    if (work->variant->kind == RIDGE_KERNEL_DEQUANT)
        run_quantize(work);
    work->run = shape.run;
    work->bytes = (double)ROWS * WIDTH * sizeof(float);
    work->threads = 1;
    return RIDGE_OK;
}

size_t workload_shapes(ridge_kernel_kind kind, const ridge_format *format)
{
    const size_t counts[RIDGE_KERNEL_END] = {
        [RIDGE_KERNEL_GEMM] = RIDGE_COUNT(gemm_tokens),
        [RIDGE_KERNEL_ATTENTION] = RIDGE_COUNT(attention_shapes),
        [RIDGE_KERNEL_DEQUANT] = format->activations ? 1 : RIDGE_COUNT(dequant_shapes), /* never read back */
        [RIDGE_KERNEL_ROWWISE] = RIDGE_COUNT(rowwise_shapes),
    };
    return counts[kind];
}

ridge_status workload_create(kernel_workload *out, ridge_ctx *ctx, const ridge_variant *variant,
                             const ridge_format *format, size_t shape, uint64_t seed, ridge_error *err)
{
    *out = (kernel_workload){.variant = variant, .format = format, .ctx = ctx};
    switch (variant->kind) {
    case RIDGE_KERNEL_GEMM:
        return create_gemm(out, shape, seed, err);
    case RIDGE_KERNEL_ATTENTION:
        return create_attention(out, shape, seed, err);
    case RIDGE_KERNEL_DEQUANT:
        return create_rows(out, dequant_shapes[shape], seed, err);
    default:
        return create_rows(out, rowwise_shapes[shape], seed, err);
    }
}

void workload_release(kernel_workload *work)
{
    ridge_arena_release(&work->memory);
}
