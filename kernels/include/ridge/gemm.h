/* Weight matrices, packed for the variant that will multiply them. */
#ifndef RIDGE_GEMM_H
#define RIDGE_GEMM_H

#include <ridge/rowwise.h>

/* Weights are packed in panels of this many rows. */
#define RIDGE_PANEL 16

/* The widest row for which integer sums are known not to overflow. */
#define RIDGE_MAX_WIDTH 262144

/* A borrowed view of weights. Any number of contexts may read them at once. */
typedef struct {
    const char *label; /* for the observer */
    const ridge_format *format;
    size_t rows, cols;
    const struct ridge_gemm_kernel *kernel; /* NULL for a table */
    const struct ridge_layout *layout;
    size_t panel_bytes;
    /* The caller sets these. data is ridge_matrix_bytes() zeroed bytes, aligned to 64. bias, if there is one,
     * has a float for each row of every panel. */
    void *data;
    const float *bias;
} ridge_matrix;

/* Chooses the context's variant for a [rows, cols] matrix, and so its layout. */
ridge_status ridge_matrix_plan(ridge_matrix *out, const ridge_ctx *ctx, const char *label,
                               const ridge_format *format, size_t rows, size_t cols, ridge_error *err);

/* The same for a table, which is only looked up and cannot be multiplied. */
ridge_status ridge_table_plan(ridge_matrix *out, const char *label, const ridge_format *format, size_t rows,
                              size_t cols, ridge_error *err);

size_t ridge_matrix_bytes(const ridge_matrix *w);

/* Packs one row, given in the matrix's stored format. Threads may set different rows at once. */
void ridge_matrix_set_row(const ridge_matrix *w, size_t row, const void *stored);

/* A view of some rows. first is a multiple of RIDGE_PANEL. */
ridge_matrix ridge_matrix_rows(const ridge_matrix *w, size_t first, size_t count);

/* A gated matrix holds gate and up together, half a panel of each in turn, so that a tile has both. This is
 * the row that holds row i of either. The matrix has twice the rows of each. */
static inline size_t ridge_gated_row(size_t i, bool up)
{
    const size_t half = RIDGE_PANEL / 2;
    return i / half * RIDGE_PANEL + (up ? half : 0) + i % half;
}

/* What happens to each tile of products while it is hot. */
typedef struct {
    ridge_activation activation;
    bool gated;      /* activation(gate) * up, from a gated matrix */
    bool accumulate; /* add to y, as a residual connection does */
} ridge_epilogue;

/* y = epilogue(x * transpose(w) + bias), with x first rounded to the format that w's variant names.
 *
 *   x  [m, w->cols]
 *   y  [m, w->rows], or half as wide if gated; must not overlap x
 *
 * A row of y depends on its row of x alone, to the bit, whatever m and the number of threads. */
void ridge_gemm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_matrix *w, ridge_epilogue epilogue);

/* Row i of y becomes, or with accumulate gains, row ids[i] of w. The ids must be in range. */
void ridge_lookup(ridge_ctx *ctx, ridge_mat y, const ridge_matrix *w, const int32_t *ids, bool accumulate);

#endif
