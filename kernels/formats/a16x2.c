/* Activations as the sum of two bfloat16 terms, which keeps 16 bits of precision.
 *
 *   block  | first: 32 x bf16 | second: 32 x bf16 |        value[i] = first[i] + second[i]
 *
 * first is the value rounded, and second is what that left over, rounded. Zeros fill the last block.
 * Subnormal numbers become zero, which is how the instructions that multiply bf16 read them. */
#include "kernels/formats/a16.h"
#include "kernels/formats/formats.h"
#include "kernels/formats/half.h"

#include <float.h>

static size_t row_bytes(size_t width)
{
    return 4 * ridge_a16_padded(width);
}

static uint16_t term(float x)
{
    return ridge_to_bf16(fabsf(x) < FLT_MIN ? copysignf(0, x) : x);
}

static void quantize(void *dst, const float *src, size_t width)
{
    uint16_t(*blocks)[2][RIDGE_A16_STEP] = dst;
    for (size_t i = 0; i < ridge_a16_padded(width); i++) {
        float x = i < width ? src[i] : 0;
        uint16_t first = term(x);
        blocks[i / RIDGE_A16_STEP][0][i % RIDGE_A16_STEP] = first;
        blocks[i / RIDGE_A16_STEP][1][i % RIDGE_A16_STEP] = term(x - ridge_from_bf16(first));
    }
}

static void dequantize(float *dst, const void *src, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        const uint16_t *first = (const uint16_t *)src + 2 * i - i % RIDGE_A16_STEP;
        dst[i] = ridge_from_bf16(first[0]) + ridge_from_bf16(first[RIDGE_A16_STEP]);
    }
}

const ridge_format ridge_format_a16x2 = {
    .name = "a16x2",
    .summary = "activations as the sum of two bfloat16 terms",
    .block = 1,
    .activations = true,
    .largest = RIDGE_BF16_MAX,
    .precision = 0x1p-16F,
    .row_bytes = row_bytes,
    .quantize = quantize,
    .dequantize = dequantize,
};
