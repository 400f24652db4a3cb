/* The sizes at which kernels are timed: built in, given by --shape, or a model's. */
#ifndef RIDGE_LAB_SHAPES_H
#define RIDGE_LAB_SHAPES_H

#include "harness/measure/subject.h"

#include <ridge/attention.h>

/* What is done to each row, by a dequant or a rowwise variant. */
typedef enum {
    ROWS_QUANTIZE,
    ROWS_DEQUANTIZE,
    ROWS_LAYER_NORM,
    ROWS_GELU,
    ROWS_SWIGLU,
} row_function;

/* GEMM: m tokens times n weight rows of width k. Attention: the last m of `keys` positions, with n query
 * heads of width k. The others: m rows of width k. */
typedef struct {
    ridge_kernel_kind kind;
    size_t m, n, k;
    size_t keys, kv_heads;
    ridge_mask mask;
    row_function function;
    char name[64];
    char label[32]; /* the model's first operation of this shape, or empty */
} kernel_shape;

/* Whether a kind of kernel has weights or a cache to read, and so a roofline. The others work on rows, on the
 * calling thread. */
static inline bool kind_streams(ridge_kernel_kind kind)
{
    return kind == RIDGE_KERNEL_GEMM || kind == RIDGE_KERNEL_ATTENTION;
}

kernel_shape shape_of_gemm(size_t m, size_t n, size_t k);

typedef struct {
    kernel_shape items[2 * OPTION_MAX_ITEMS];
    size_t count;
} kernel_shapes;

/* Those of --shape and of the source, which may be NULL. With neither, the built-in ones of every kind. */
ridge_status shapes_choose(kernel_shapes *out, const run_job *job, const ridge_source *source,
                           ridge_error *err);

/* shapes_choose() for the source that --model names, if any. */
ridge_status shapes_of_job(kernel_shapes *out, const run_job *job, ridge_error *err);

/* What the lab runs of a model: a prompt of -p tokens, or a decoder's one token after it. An encoder's decode
 * has no tokens. */
work_shape shape_of_phase(const run_options *options, const ridge_model_info *info, work_phase phase);

/* Refuses a -p that the model cannot take. */
ridge_status shapes_check_prompt(const run_options *options, const ridge_model_info *info, ridge_error *err);

/* Whether a format can be timed at a shape. A width that it cannot hold is warned of. */
bool shape_fits(const kernel_shape *shape, const ridge_format *format, run_result *result);

#endif
