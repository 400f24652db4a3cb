/* NumPy's .npy format, version 1.0. */
#ifndef RIDGE_REPORT_NPY_H
#define RIDGE_REPORT_NPY_H

#include <stdio.h>

/* Starts a float32 array of [rows, columns], or of [columns] if rows is 0. The floats follow, row by row. */
void npy_write_header(FILE *stream, size_t rows, size_t columns);

#endif
