/* The float micro-kernel of AVX2: a few rows of floats times panels of [k][16] weights. GEMM and attention
 * both use it. Each sum is one chain of fused multiply-adds along k, whatever the shape of the tile. */
#ifndef RIDGE_CORE_PANEL_AVX2_H
#define RIDGE_CORE_PANEL_AVX2_H

#include "kernels/core/avx2.h"

/* Twelve accumulators, two weight vectors and a broadcast fill the registers: rows * panels <= 6. */
#define PANEL_MAX_ROWS 6

typedef enum {
    AS_F32,
    AS_F16,
    AS_BF16
} element;

RIDGE_INLINE size_t element_bytes(element type)
{
    return type == AS_F32 ? 4 : 2;
}

RIDGE_INLINE __m256 load_elements(const char *at, element type)
{
    return type == AS_F32   ? _mm256_loadu_ps((const float *)at)
           : type == AS_F16 ? load_f16(at)
                            : load_bf16(at);
}

typedef struct {
    const float *x;
    size_t x_stride; /* floats */
    const char *w;
    size_t w_stride; /* bytes between panels */
} panel_operands;

/* sum + x * w. In assembly, since GCC 12 picks forms that overwrite a factor, and then spills sums. */
RIDGE_INLINE __m256 fused_8(__m256 x, __m256 w, __m256 sum)
{
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(w), "x"(x));
    return sum;
}

/* Adds step i of k to acc[row * panels + panel]. */
RIDGE_INLINE void panel_step(__m256 acc[][2], panel_operands in, size_t i, size_t rows, size_t panels,
                             element type)
{
    RIDGE_EACH (panel, panels) {
        const char *at = in.w + panel * in.w_stride + i * 16 * element_bytes(type);
        __m256 low = load_elements(at, type), high = load_elements(at + 8 * element_bytes(type), type);
        RIDGE_EACH (row, rows) {
            __m256 value = _mm256_set1_ps(in.x[row * in.x_stride + i]), *sum = acc[row * panels + panel];
            sum[0] = fused_8(value, low, sum[0]);
            sum[1] = fused_8(value, high, sum[1]);
        }
    }
}

/* Accumulators to and from sums[row][panel * 16 + lane], which is aligned. They start at zero unless resumed.
 */
RIDGE_INLINE void panel_begin(__m256 acc[][2], const float *sums, size_t stride, size_t rows, size_t panels,
                              bool resume)
{
    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, 2 * panels)
            acc[row * panels + v / 2][v % 2] =
                resume ? _mm256_load_ps(sums + row * stride + 8 * v) : _mm256_setzero_ps();
}

RIDGE_INLINE void panel_end(float *sums, size_t stride, __m256 acc[][2], size_t rows, size_t panels)
{
    RIDGE_EACH (row, rows)
        RIDGE_EACH (v, 2 * panels)
            _mm256_store_ps(sums + row * stride + 8 * v, acc[row * panels + v / 2][v % 2]);
}

#endif
