#include "kernels/formats/feedback.h"

#include "kernels/formats/levels.h"

#include <stdlib.h>

#define VECTORS (RIDGE_FEEDBACK_ROWS / RIDGE_LANES)

static float dot(const float *a, const float *b, size_t count)
{
    ridge_lanes sums[4] = {{0}};
    size_t i = 0;
    for (; i + 4 * RIDGE_LANES <= count; i += 4 * RIDGE_LANES)
        RIDGE_EACH (v, 4)
            sums[v] += lanes_load(a + i + v * RIDGE_LANES) * lanes_load(b + i + v * RIDGE_LANES);
    const ridge_lanes all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    float sum = 0;
    RIDGE_EACH (lane, RIDGE_LANES)
        sum += all[lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

typedef struct {
    float square;
    uint32_t column;
} ranked;

static int by_square(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    if (a->square != b->square)
        return a->square < b->square ? -1 : 1;
    return a->column < b->column ? 1 : -1;
}

void ridge_feedback_factor(const ridge_feedback *feedback, size_t block, const float *moments, float *work,
                           float damping, float doubt)
{
    const size_t side = feedback->block, first = block * side, n = ridge_feedback_width(feedback, block);
    ranked ranks[RIDGE_FEEDBACK_MAX_BLOCK];
    for (size_t i = 0; i < n; i++)
        ranks[i] = (ranked){moments[i * side + i], (uint32_t)i};
    qsort(ranks, n, sizeof *ranks, by_square);

    /* Cholesky's factor, a row at a time. Only rounding could take a pivot below the damping. */
    for (size_t i = 0; i < n; i++) {
        float *row = work + i * side;
        for (size_t j = 0; j < i; j++) {
            size_t a = ranks[i].column, b = ranks[j].column;
            float moment = (1 - doubt) * moments[ridge_max(a, b) * side + ridge_min(a, b)];
            row[j] = (moment - dot(row, work + j * side, j)) / work[j * side + j];
        }
        row[i] = sqrtf(fmaxf(ranks[i].square - dot(row, row, i), 0) + damping);
    }

    float *shares = feedback->shares + block * ridge_triangle(side);
    for (size_t turn = 0; turn < n; turn++) {
        const size_t k = n - 1 - turn, column = first + ranks[k].column;
        const float pivot = work[k * side + k];
        feedback->order[first + turn] = (uint32_t)column;
        feedback->importance[column] = pivot * pivot;
        for (size_t j = n - 1; j > k; j--)
            *shares++ = work[j * side + k] / pivot;
    }
}

/* One column of the rows, a row in each lane. */
typedef struct {
    ridge_lanes rows[VECTORS];
} column_values;

typedef struct {
    const ridge_grid *grid;
    const float *weights[RIDGE_FEEDBACK_ROWS]; /* lanes past the last row repeat it */
    ridge_coded *spans[RIDGE_FEEDBACK_ROWS];
} panel;

static column_values owed(const column_values *errors, const float *shares, size_t count)
{
    column_values sum = {0};
    for (size_t i = 0; i < count; i++)
        RIDGE_EACH (v, VECTORS)
            sum.rows[v] += shares[i] * errors[i].rows[v];
    return sum;
}

/* Sets a column's codes nearest to its weights plus what is owed, and returns its errors. */
static column_values round_column(const panel *p, size_t column, column_values debt)
{
    const size_t span = column / RIDGE_SPAN, index = column % RIDGE_SPAN;
    const size_t group = ridge_grid_group(p->grid, index);
    column_values errors;
    for (size_t v = 0; v < VECTORS; v++) {
        ridge_coded *const *spans = p->spans + v * RIDGE_LANES;
        ridge_lanes x = {0}, scale = {0}, offset = {0};
        RIDGE_EACH (lane, RIDGE_LANES) {
            x[lane] = p->weights[v * RIDGE_LANES + lane][column];
            scale[lane] = spans[lane][span].scales[group];
            offset[lane] = spans[lane][span].offsets[group];
        }
        x -= offset;
        ridge_lanes level = nearest_level(p->grid, lanes_ratio(x + debt.rows[v], scale), p->grid->uneven);
        ridge_mask code = code_of_level(p->grid, level);
        RIDGE_EACH (lane, RIDGE_LANES)
            spans[lane][span].codes[index] = (uint8_t)code[lane];
        errors.rows[v] = x - scale * level;
    }
    return errors;
}

size_t ridge_feedback_work_bytes(const ridge_feedback *feedback)
{
    return feedback->block * sizeof(column_values) +
           RIDGE_FEEDBACK_ROWS * ridge_div_up(feedback->cols, RIDGE_SPAN) * sizeof(ridge_coded);
}

void ridge_feedback_quantize(void *dst, const ridge_grid *grid, const ridge_feedback *feedback,
                             const float *src, size_t stride, size_t rows, void *work)
{
    const size_t cols = feedback->cols;
    column_values *errors = work;
    panel p = {.grid = grid};
    for (size_t lane = 0; lane < RIDGE_FEEDBACK_ROWS; lane++) {
        size_t row = ridge_min(lane, rows - 1);
        p.weights[lane] = src + row * (stride / sizeof *src);
        p.spans[lane] = (ridge_coded *)(errors + feedback->block) + row * ridge_div_up(cols, RIDGE_SPAN);
    }
    for (size_t row = 0; row < rows; row++)
        for (size_t at = 0; at < cols; at += RIDGE_SPAN)
            ridge_grid_fit(&p.spans[row][at / RIDGE_SPAN], grid, p.weights[row] + at,
                           feedback->importance + at, ridge_min(RIDGE_SPAN, cols - at));

    for (size_t block = 0; block < ridge_feedback_blocks(feedback); block++) {
        const uint32_t *order = feedback->order + block * feedback->block;
        const float *shares = feedback->shares + block * ridge_triangle(feedback->block);
        for (size_t turn = 0; turn < ridge_feedback_width(feedback, block); shares += turn++)
            errors[turn] = round_column(&p, order[turn], owed(errors, shares, turn));
    }

    for (size_t row = 0; row < rows; row++)
        for (size_t at = 0; at < cols; at += RIDGE_SPAN)
            grid->store((char *)dst + row * stride + grid->format->row_bytes(at),
                        &p.spans[row][at / RIDGE_SPAN], ridge_min(RIDGE_SPAN, cols - at));
}
