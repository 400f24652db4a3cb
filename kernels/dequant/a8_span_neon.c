#include "kernels/dequant/a8_neon.h"
#include "kernels/formats/a8_span.h"

static void quantize(void *dst, const float *src, size_t width)
{
    int8_t *row = dst;
    for (size_t first = 0; first < width; first += RIDGE_INT4_SPAN) {
        const size_t count = ridge_min(width - first, RIDGE_INT4_SPAN);
        const float step = ridge_a8_step(largest_of(src + first, count), 0);
        ridge_a8_span span = {isfinite(step) ? step : NAN, 0};
        for (size_t i = first; i < first + count; i += RIDGE_BLOCK) {
            int32x2_t sums = store_nearest(row + i, src + i, 1 / span.scale);
            store_starts(row + ridge_a8_starts_at(width, i / RIDGE_BLOCK), sums, 8);
            span.start -= 128 * vaddv_s32(sums);
        }
        memcpy(row + ridge_a8_span_at(width, first / RIDGE_INT4_SPAN), &span, sizeof span);
    }
}

const ridge_dequant_kernel ridge_dequant_a8_span_neon = {
    .variant = {.name = "dequant_a8_span_neon",
                .summary = "activations for int4 weights",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_a8_span,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .quantize = quantize,
};
