#include "harness/lab/shapes.h"

#include "kernels/core/common.h"

#include <string.h>

enum {
    DEFAULT_PROMPT = 128,
    WIDTH = 2048,
    ROWS = 16
};

kernel_shape shape_of_gemm(size_t m, size_t n, size_t k)
{
    kernel_shape shape = {.kind = RIDGE_KERNEL_GEMM, .m = m, .n = n, .k = k};
    snprintf(shape.name, sizeof shape.name, "%zux%zux%zu", m, n, k);
    return shape;
}

static kernel_shape shape_of_attention(size_t queries, size_t keys, size_t heads, size_t kv_heads,
                                       size_t head_dim, ridge_mask mask)
{
    kernel_shape shape = {.kind = RIDGE_KERNEL_ATTENTION,
                          .m = queries,
                          .n = heads,
                          .k = head_dim,
                          .keys = keys,
                          .kv_heads = kv_heads,
                          .mask = mask};
    char masking[48] = "";
    if (mask.before < keys - 1)
        snprintf(masking, sizeof masking, " window -%zu+%zu", mask.before, mask.after);
    else if (mask.after < queries - 1)
        snprintf(masking, sizeof masking, " causal");
    snprintf(shape.name, sizeof shape.name, "q%zu k%zu h%zu:%zu d%zu%s", queries, keys, heads, kv_heads,
             head_dim, masking);
    return shape;
}

static kernel_shape shape_of_rows(row_function function)
{
    static const char *const names[] = {"quantize", "dequantize", "layer norm", "GELU", "SwiGLU"};
    kernel_shape shape = {.kind = function <= ROWS_DEQUANTIZE ? RIDGE_KERNEL_DEQUANT : RIDGE_KERNEL_ROWWISE,
                          .m = ROWS,
                          .k = WIDTH,
                          .function = function};
    snprintf(shape.name, sizeof shape.name, "%s %dx%d", names[function], ROWS, WIDTH);
    return shape;
}

/* There is room for every --shape, and for as many again: a model has about a dozen. */
static void add(kernel_shapes *shapes, kernel_shape shape)
{
    for (size_t i = 0; i < shapes->count; i++)
        if (strcmp(shapes->items[i].name, shape.name) == 0)
            return;
    if (shapes->count < RIDGE_COUNT(shapes->items))
        shapes->items[shapes->count++] = shape;
}

/* One token, a few, and many. Then decoding and prefill with Llama 3.2 1B's heads, and BERT's. */
static void add_built_in(kernel_shapes *shapes)
{
    add(shapes, shape_of_gemm(1, WIDTH, WIDTH));
    add(shapes, shape_of_gemm(4, WIDTH, WIDTH));
    add(shapes, shape_of_gemm(128, WIDTH / 2, WIDTH / 2));
    add(shapes, shape_of_attention(1, 2048, 32, 8, 64, RIDGE_MASK_NONE));
    add(shapes, shape_of_attention(256, 256, 32, 8, 64, RIDGE_MASK_CAUSAL));
    add(shapes, shape_of_attention(128, 128, 12, 12, 64, RIDGE_MASK_NONE));
    for (row_function function = ROWS_QUANTIZE; function <= ROWS_SWIGLU; function++)
        add(shapes, shape_of_rows(function));
}

static void add_operation(void *user, const ridge_op *op)
{
    if (op->kind != RIDGE_OP_GEMM && op->kind != RIDGE_OP_ATTENTION)
        return;
    kernel_shape shape = op->kind == RIDGE_OP_GEMM
                             ? shape_of_gemm(op->m, op->n, op->k)
                             : shape_of_attention(op->m, op->keys, op->n, op->kv_heads, op->k,
                                                  (ridge_mask){op->before, op->after});
    snprintf(shape.label, sizeof shape.label, "%s", op->label);
    add(user, shape);
}

work_shape shape_of_phase(const run_options *options, const ridge_model_info *info, work_phase phase)
{
    size_t prompt =
        options->n_prompt.count ? options->n_prompt.items[0] : ridge_min(DEFAULT_PROMPT, info->context);
    if (phase == PHASE_PREFILL)
        return (work_shape){.tokens = {prompt, 0}, .batch = 1};
    return (work_shape){.tokens = {0, info->kind == RIDGE_MODEL_DECODER},
                        .depth = ridge_min(prompt, info->context - 1),
                        .batch = 1};
}

static ridge_status run_dry(ridge_ctx *ctx, const ridge_model *model, const run_options *options,
                            ridge_error *err)
{
    ridge_status status = RIDGE_OK;
    for (work_phase phase = 0; phase < PHASE_END && status == RIDGE_OK; phase++) {
        work_shape shape = shape_of_phase(options, ridge_model_get_info(model), phase);
        workload work;
        status = workload_open(&work, ctx, model, &shape, 0, err);
        if (status == RIDGE_OK)
            status = workload_run(&work, phase, shape.tokens[phase], err);
        workload_close(&work);
    }
    return status;
}

ridge_status shapes_check_prompt(const run_options *options, const ridge_model_info *info, ridge_error *err)
{
    size_t prompt = shape_of_phase(options, info, PHASE_PREFILL).tokens[PHASE_PREFILL];
    if (prompt > info->context)
        return ridge_fail(err, RIDGE_INVALID, "-p %zu is past the context of %s, which is %zu tokens", prompt,
                          options->model, info->context);
    if (prompt == 0 && info->kind != RIDGE_MODEL_DECODER)
        return ridge_fail(err, RIDGE_INVALID, "%s is an encoder, so -p 0 leaves nothing to time",
                          options->model);
    return RIDGE_OK;
}

static ridge_status add_model(kernel_shapes *shapes, const run_options *options, const ridge_source *source,
                              ridge_error *err)
{
    RIDGE_TRY(shapes_check_prompt(options, ridge_source_info(source), err));
    ridge_recipe recipe;
    ridge_ctx *ctx;
    engine_config config = engine_config_of(options);
    RIDGE_TRY(ridge_recipe_parse(&recipe, "f32", err));
    RIDGE_TRY(engine_dry_context(&ctx, &config, err));
    ridge_model *model = NULL;
    ridge_status status = ridge_model_load(&model, ctx, source, &recipe, NULL, err);
    ridge_ctx_observe(ctx, &(ridge_observer){.begin = add_operation, .user = shapes});
    if (status == RIDGE_OK)
        status = run_dry(ctx, model, options, err);
    ridge_model_free(model);
    ridge_ctx_free(ctx);
    return status;
}

ridge_status shapes_choose(kernel_shapes *out, const run_job *job, const ridge_source *source,
                           ridge_error *err)
{
    const run_options *options = job->options;
    out->count = 0;
    for (size_t i = 0; i < options->shapes.count; i++) {
        const size_t *sizes = options->shapes.items[i];
        add(out, shape_of_gemm(sizes[0], sizes[1], sizes[2]));
    }
    if (source)
        return add_model(out, options, source, err);
    if (options->n_prompt.count && !options->model)
        return ridge_fail(err, RIDGE_INVALID, "-p needs a --model");
    if (out->count == 0)
        add_built_in(out);
    return RIDGE_OK;
}

ridge_status shapes_of_job(kernel_shapes *out, const run_job *job, ridge_error *err)
{
    ridge_source *source = NULL;
    if (job->options->model)
        RIDGE_TRY(subject_open_source(&source, job->options->model, job, err));
    ridge_status status = shapes_choose(out, job, source, err);
    ridge_source_free(source);
    return status;
}

bool shape_fits(const kernel_shape *shape, const ridge_format *format, run_result *result)
{
    if (shape->kind == RIDGE_KERNEL_DEQUANT && shape->function == ROWS_DEQUANTIZE && format->activations)
        return false; /* they are never read back */
    if (shape->k % format->block == 0)
        return true;
    result_warn(result, "%s is not timed at a width of %zu, which is no multiple of %zu", format->name,
                shape->k, format->block);
    return false;
}
