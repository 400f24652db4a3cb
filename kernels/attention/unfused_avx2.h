/* Attention as the formula reads: every score is computed and stored, then masked and turned into weights,
 * then multiplied by the values, in three passes over a heads x queries x keys matrix. It has the same
 * micro-kernel as the tiled variants, and so shows what fusion and skipping masked tiles buy. Define
 * UNFUSED_ELEMENT before this. */
#ifndef RIDGE_ATTENTION_UNFUSED_AVX2_H
#define RIDGE_ATTENTION_UNFUSED_AVX2_H

#include "kernels/attention/float_avx2.h"
#include "kernels/core/ctx.h"

typedef struct {
    ridge_mat y, q; /* of one sequence */
    const ridge_kv *kv;
    const ridge_segment *segment;
    ridge_mask mask;
    size_t heads, groups; /* a task is one head of one group of queries */
    size_t stride;        /* of a row of scores */
    ridge_scratch scratch;
} unfused_job;

typedef struct {
    size_t head, first, rows;
    float *scores;
} unfused_part;

static unfused_part part_of(const unfused_job *job, size_t index)
{
    size_t head = index / job->groups, first = index % job->groups * PANEL_MAX_ROWS;
    return (unfused_part){head, first, ridge_min(PANEL_MAX_ROWS, job->q.rows - first),
                          (float *)job->scratch.shared + (head * job->q.rows + first) * job->stride};
}

static const char *page_of(const unfused_job *job, size_t head, size_t key)
{
    return ridge_kv_head(job->kv, job->segment->pages[key / RIDGE_PAGE],
                         head / (job->heads / job->kv->heads));
}

static void multiply(float *out, size_t stride, panel_operands in, size_t k, size_t panels, bool resume,
                     size_t rows)
{
    RIDGE_WITH_COUNT_6(rows, products, out, stride, in, in.w, k, panels, resume, UNFUSED_ELEMENT);
}

static void store_scores(void *arg, size_t index, size_t thread)
{
    (void)thread;
    const unfused_job *job = arg;
    const unfused_part part = part_of(job, index);
    const size_t d = job->kv->head_dim;
    panel_operands in = {ridge_mat_row(job->q, part.first) + part.head * d, job->q.stride, NULL,
                         16 * ridge_padded_dim(d) * element_bytes(UNFUSED_ELEMENT)};
    for (size_t key = 0; key < job->stride; key += RIDGE_PAGE) {
        in.w = page_of(job, part.head, key);
        multiply(part.scores + key, job->stride, in, d, ridge_min(RIDGE_PAGE, job->stride - key) / 16, false,
                 part.rows);
    }
}

static void store_weights(void *arg, size_t index, size_t thread)
{
    (void)thread;
    const unfused_job *job = arg;
    const unfused_part part = part_of(job, index);
    for (size_t row = 0; row < part.rows; row++) {
        float *scores = part.scores + row * job->stride;
        ridge_key_range visible = ridge_keys_seen(job->segment, part.first + row, job->mask);
        if (visible.begin == visible.end) {
            memset(scores, 0, job->stride * sizeof(float));
            continue;
        }
        float sum = softmax_row(scores, 0, job->stride, visible, 1 / sqrtf((float)job->kv->head_dim)).sum;
        for (size_t i = 0; i < job->stride; i += 8)
            _mm256_store_ps(scores + i, _mm256_mul_ps(_mm256_load_ps(scores + i), _mm256_set1_ps(1 / sum)));
    }
}

static void weigh_values(void *arg, size_t index, size_t thread)
{
    const unfused_job *job = arg;
    const unfused_part part = part_of(job, index);
    const size_t d = job->kv->head_dim, padded = ridge_padded_dim(d), size = element_bytes(UNFUSED_ELEMENT);
    ridge_mat out = {ridge_scratch_of(&job->scratch, thread), part.rows, d, padded};
    memset(out.data, 0, part.rows * padded * sizeof(float));
    for (size_t key = 0; key < job->segment->keys; key += RIDGE_PAGE) {
        const char *values = page_of(job, part.head, key) + ridge_value_at(0, 0, padded) * size;
        multiply(out.data, padded,
                 (panel_operands){part.scores + key, job->stride, values, 16 * RIDGE_PAGE * size},
                 ridge_min(RIDGE_PAGE, job->segment->keys - key), padded / 16, true, part.rows);
    }
    ridge_mat_copy(ridge_mat_cols(ridge_mat_rows(job->y, part.first, part.rows), part.head * d, d), out);
}

static void attend_sequence(ridge_ctx *ctx, ridge_mat y, ridge_mat q, const ridge_kv *kv, ridge_mask mask,
                            const ridge_segment *segment)
{
    unfused_job job = {.y = y,
                       .q = q,
                       .kv = kv,
                       .segment = segment,
                       .mask = mask,
                       .heads = q.cols / kv->head_dim,
                       .groups = ridge_div_up(q.rows, PANEL_MAX_ROWS),
                       .stride = ridge_round_up(segment->keys, 16)};
    if (!ridge_ctx_scratch(ctx, &job.scratch, job.heads * q.rows * job.stride * sizeof(float),
                           PANEL_MAX_ROWS * ridge_padded_dim(kv->head_dim) * sizeof(float)))
        return;
    ridge_parallel_for(ctx, job.heads * job.groups, store_scores, &job);
    ridge_parallel_for(ctx, job.heads * job.groups, store_weights, &job);
    ridge_parallel_for(ctx, job.heads * job.groups, weigh_values, &job);
}

static void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    append_floats(head, slot, k, v, head_dim, UNFUSED_ELEMENT);
}

#endif
