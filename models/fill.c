#include "models/fill.h"

#include <ridge/dequant.h>

#include "kernels/core/common.h"
#include "kernels/core/ctx.h"
#include "kernels/formats/block.h"
#include "models/shapes.h"

#include <stdatomic.h>

typedef struct {
    ridge_ctx *ctx;
    const ridge_source *source;
    const ridge_entry *entry;
    const ridge_piece *piece;
    size_t first_row; /* of the piece, in its entry */
    size_t cols;
    ridge_scratch scratch;
    atomic_bool failed;
    ridge_error fault;
} fill_job;

/* A thread's scratch: a row of floats, a stored row, and a panel's rows as the file has them. */
typedef struct {
    float *values;
    char *stored, *raw;
} buffers;

static size_t row_room(size_t cols)
{
    return ridge_round_up(cols * sizeof(float), 64);
}

static buffers buffers_of(const fill_job *job, size_t thread)
{
    char *base = ridge_scratch_of(&job->scratch, thread);
    return (buffers){(float *)base, base + row_room(job->cols), base + 2 * row_room(job->cols)};
}

static size_t place_of(const fill_job *job, size_t row)
{
    return job->entry->gated ? ridge_gated_row(row, job->first_row != 0) : job->first_row + row;
}

static ridge_status check_values(const fill_job *job, const float *values, const ridge_format *format,
                                 ridge_error *err)
{
    const ridge_tensor *tensor = job->piece->tensor;
    float largest = ridge_largest(values, job->cols);
    if (!isfinite(largest))
        return ridge_fail(err, RIDGE_INVALID, "%s: tensor %s holds %s", tensor->path, tensor->name,
                          isnan(largest) ? "NaN" : "an infinity");
    if (largest > format->largest)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "%s: tensor %s holds a weight of size %g, too large for %s",
                          tensor->path, tensor->name, largest, format->name);
    return RIDGE_OK;
}

/* A vector is read as one row. */
static ridge_status fill_rows(const fill_job *job, buffers in, size_t first, size_t rows, ridge_error *err)
{
    const ridge_tensor *tensor = job->piece->tensor;
    const ridge_matrix *w = job->entry->matrix;
    size_t raw_bytes = tensor ? tensor->format->row_bytes(job->cols) : 0;
    if (tensor)
        RIDGE_TRY(ridge_tensor_read(in.raw, tensor, first * raw_bytes, rows * raw_bytes, err));

    for (size_t i = 0; i < rows; i++) {
        if (tensor) {
            ridge_dequantize(job->ctx, in.values, tensor->format, in.raw + i * raw_bytes, job->cols);
            RIDGE_TRY(check_values(job, in.values, w ? w->format : &ridge_format_f32, err));
        } else {
            ridge_shape_row(in.values, job->cols, job->entry->random_mean, job->source->seed,
                            job->piece->name, first + i);
        }
        if (w) {
            ridge_quantize(job->ctx, in.stored, w->format, in.values, job->cols);
            ridge_matrix_set_row(w, place_of(job, first + i), in.stored);
        } else {
            for (size_t j = 0; j < job->cols; j++)
                ((float *)*job->entry->vector)[place_of(job, j)] = in.values[j];
        }
    }
    return RIDGE_OK;
}

static size_t rows_of(const fill_job *job)
{
    return job->entry->matrix ? job->piece->rows : 1;
}

static void fill_panel(void *arg, size_t index, size_t thread)
{
    fill_job *job = arg;
    if (atomic_load_explicit(&job->failed, memory_order_relaxed))
        return;
    size_t first = index * RIDGE_PANEL;
    ridge_error fault;
    ridge_status status =
        fill_rows(job, buffers_of(job, thread), first, ridge_min(RIDGE_PANEL, rows_of(job) - first), &fault);
    if (status != RIDGE_OK && !atomic_exchange(&job->failed, true))
        job->fault = fault;
}

static ridge_status fill_entry(ridge_ctx *ctx, const ridge_source *source, const ridge_entry *entry,
                               ridge_error *err)
{
    fill_job job = {.ctx = ctx, .source = source, .entry = entry};
    for (job.piece = entry->pieces; job.piece < entry->pieces + entry->n_pieces; job.piece++) {
        job.cols = entry->matrix ? entry->matrix->cols : job.piece->rows;
        if (!ridge_ctx_scratch(ctx, &job.scratch, 0, (2 + RIDGE_PANEL) * row_room(job.cols)))
            return ridge_ctx_check(ctx, err);
        ridge_parallel_for(ctx, ridge_div_up(rows_of(&job), RIDGE_PANEL), fill_panel, &job);
        if (atomic_load(&job.failed))
            return ridge_fail(err, job.fault.status, "%s", job.fault.message);
        job.first_row += job.piece->rows;
    }
    return RIDGE_OK;
}

ridge_status ridge_fill_weights(ridge_ctx *ctx, const ridge_manifest *manifest,
                                const ridge_progress *progress, ridge_error *err)
{
    char what[sizeof manifest->recipe->name + 16];
    snprintf(what, sizeof what, "loading %s", manifest->recipe->name);
    uint64_t done = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        RIDGE_TRY(fill_entry(ctx, manifest->source, &manifest->entries[i], err));
        done += ridge_entry_bytes(&manifest->entries[i]);
        if (progress && progress->update)
            progress->update(progress->user, what, done, manifest->model->stats.weight_bytes);
    }
    return RIDGE_OK;
}
