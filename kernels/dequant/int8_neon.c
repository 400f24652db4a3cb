#include "kernels/dequant/block_neon.h"
#include "kernels/formats/int8.h"

static void quantize(void *dst, const float *src, size_t width)
{
    float32x4_t x[8], largest = vdupq_n_f32(0), squares = largest;
    for (size_t i = 0; i < width; i += RIDGE_BLOCK) {
        load_block(x, src + i);
        largest = vmaxq_f32(largest, largest_by_lane(x));
        squares = vmaxq_f32(squares, half_squares(x));
    }
    const float scale = ridge_int8_scale(vmaxvq_f32(largest), sqrtf(vmaxvq_f32(squares)));
    memcpy(dst, &scale, sizeof scale);
    for (size_t i = 0; i < width; i += RIDGE_BLOCK)
        store_nearest((int8_t *)dst + sizeof scale + i, src + i, 1 / scale);
}

static void dequantize(float *dst, const void *src, size_t width)
{
    const float scale = ridge_load_float(src);
    for (size_t i = 0; i < width; i += 16)
        store_scaled(dst + i, vld1q_s8((const int8_t *)src + sizeof scale + i), scale);
}

const ridge_dequant_kernel ridge_dequant_int8_neon = {
    .variant = {.name = "dequant_int8_neon",
                .summary = "two passes over the row",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_int8,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
    .dequantize = dequantize,
};
