/* A borrowed view of a matrix of floats, one token a row. */
#ifndef RIDGE_MAT_H
#define RIDGE_MAT_H

#include <stddef.h>
#include <string.h>

typedef struct {
    float *data; /* any float alignment; NULL in a dry run */
    size_t rows, cols;
    size_t stride; /* floats from one row to the next */
} ridge_mat;

static inline float *ridge_mat_row(ridge_mat m, size_t row)
{
    return m.data + row * m.stride;
}

static inline ridge_mat ridge_mat_rows(ridge_mat m, size_t first, size_t count)
{
    return (ridge_mat){m.data ? ridge_mat_row(m, first) : NULL, count, m.cols, m.stride};
}

static inline ridge_mat ridge_mat_cols(ridge_mat m, size_t first, size_t count)
{
    return (ridge_mat){m.data ? m.data + first : NULL, m.rows, count, m.stride};
}

/* Between views of one shape that do not overlap. */
static inline void ridge_mat_copy(ridge_mat dst, ridge_mat src)
{
    for (size_t row = 0; dst.data && src.data && row < dst.rows; row++)
        memcpy(ridge_mat_row(dst, row), ridge_mat_row(src, row), dst.cols * sizeof(float));
}

#endif
