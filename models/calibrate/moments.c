#include "models/calibrate/moments.h"

#include "kernels/core/ctx.h"

#include <stdlib.h>

enum {
    TOKENS = 256, /* multiplied at once */
    STRIP = 128,  /* rows of a block's triangle, likewise */
};

static float *block_sums(const ridge_moments *moments, size_t block)
{
    return moments->sums + block * moments->feedback->block * moments->feedback->block;
}

ridge_status ridge_moments_open(ridge_moments *out, ridge_feedback *feedback, ridge_error *err)
{
    size_t floats = ridge_feedback_blocks(feedback) * feedback->block * feedback->block;
    *out = (ridge_moments){.feedback = feedback, .sums = calloc(floats, sizeof(float))};
    return out->sums ? RIDGE_OK : ridge_out_of_memory(err);
}

void ridge_moments_close(ridge_moments *moments)
{
    free(moments->sums);
    *moments = (ridge_moments){0};
}

/* Some tokens' values in one block of columns, transposed: as a GEMM's input, and as its weights. */
typedef struct {
    ridge_mat x;
    float factors[TOKENS];
    float *columns;
    ridge_matrix packed;
} transposed;

static void transpose_panel(void *arg, size_t index, size_t thread)
{
    (void)thread;
    const transposed *t = arg;
    const size_t first = index * RIDGE_PANEL, end = ridge_min(first + RIDGE_PANEL, t->x.cols);
    for (size_t token = 0; token < t->x.rows; token++)
        for (size_t col = first; col < end; col++)
            t->columns[col * t->x.rows + token] = t->factors[token] * ridge_mat_row(t->x, token)[col];
    for (size_t col = first; col < end; col++)
        ridge_matrix_set_row(&t->packed, col, t->columns + col * t->x.rows);
}

/* Every token counts alike. Otherwise the few with enormous activations would be all that a layer sees. */
static float unit_factor(const float *x, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)x[i] * x[i];
    return sum < FLT_MIN ? 0 : (float)sqrt((double)count / sum);
}

static ridge_status add_tokens(ridge_moments *moments, ridge_ctx *ctx, transposed *t, void *packed,
                               ridge_mat x, ridge_error *err)
{
    const ridge_feedback *feedback = moments->feedback;
    for (size_t token = 0; token < x.rows; token++)
        t->factors[token] = unit_factor(ridge_mat_row(x, token), x.cols);
    for (size_t block = 0; block < ridge_feedback_blocks(feedback); block++) {
        const size_t width = ridge_feedback_width(feedback, block);
        t->x = ridge_mat_cols(x, block * feedback->block, width);
        RIDGE_TRY(ridge_matrix_plan(&t->packed, ctx, "moments", &ridge_format_f32, width, x.rows, err));
        t->packed.data = memset(packed, 0, ridge_matrix_bytes(&t->packed));
        ridge_parallel_for(ctx, ridge_div_up(width, RIDGE_PANEL), transpose_panel, t);
        for (size_t first = 0; first < width; first += STRIP) {
            const size_t rows = ridge_min(STRIP, width - first);
            const ridge_matrix before = ridge_matrix_rows(&t->packed, 0, first + rows);
            ridge_mat sums = {block_sums(moments, block) + first * feedback->block, rows, before.rows,
                              feedback->block};
            ridge_gemm(ctx, sums, (ridge_mat){t->columns + first * x.rows, rows, x.rows, x.rows}, &before,
                       (ridge_epilogue){.accumulate = true});
        }
    }
    moments->tokens += x.rows;
    return RIDGE_OK;
}

ridge_status ridge_moments_add(ridge_moments *moments, ridge_ctx *ctx, ridge_mat x, ridge_error *err)
{
    const size_t side = moments->feedback->block;
    transposed t;
    RIDGE_TRY(ridge_matrix_plan(&t.packed, ctx, "moments", &ridge_format_f32, side, TOKENS, err));
    void *packed = aligned_alloc(64, ridge_round_up(ridge_matrix_bytes(&t.packed), 64));
    t.columns = malloc(side * TOKENS * sizeof(float));
    ridge_status status = packed && t.columns ? RIDGE_OK : ridge_out_of_memory(err);
    for (size_t first = 0; first < x.rows && status == RIDGE_OK; first += TOKENS)
        status = add_tokens(moments, ctx, &t, packed,
                            ridge_mat_rows(x, first, ridge_min(TOKENS, x.rows - first)), err);
    free(t.columns);
    free(packed);
    return status;
}

typedef struct {
    const ridge_moments *moments;
    float mean, damping, doubt;
    ridge_scratch scratch;
} factor_job;

static void factor_block(void *arg, size_t block, size_t thread)
{
    const factor_job *job = arg;
    const ridge_feedback *feedback = job->moments->feedback;
    float *sums = block_sums(job->moments, block);
    for (size_t i = 0; i < feedback->block * feedback->block; i++)
        sums[i] *= ridge_inverse(job->mean);
    ridge_feedback_factor(feedback, block, sums, ridge_scratch_of(&job->scratch, thread), job->damping,
                          job->doubt);
}

ridge_status ridge_moments_finish(ridge_moments *moments, ridge_ctx *ctx, const char *name, bool looked_up,
                                  ridge_error *err)
{
    const size_t side = moments->feedback->block, cols = moments->feedback->cols;
    double trace = 0;
    for (size_t col = 0; col < cols; col++)
        trace += moments->sums[col * side + col % side];
    if (!isfinite(trace))
        return ridge_fail(err, RIDGE_INVALID, "cannot calibrate: the input of %s is not finite", name);

    /* The fewer the tokens, the nearer this comes to taking the columns as alike and unrelated. */
    const float scarcity = (float)side / (float)(side + moments->tokens);
    factor_job job = {.moments = moments,
                      .mean = (float)(trace / (double)cols),
                      .damping = (looked_up ? 0.1F : 0.01F) + scarcity * scarcity,
                      .doubt = 0.3F * scarcity};
    if (!ridge_ctx_scratch(ctx, &job.scratch, 0, side * side * sizeof(float)))
        return ridge_ctx_check(ctx, err);
    ridge_parallel_for(ctx, ridge_feedback_blocks(moments->feedback), factor_block, &job);
    return RIDGE_OK;
}
