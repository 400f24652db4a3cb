#include "kernels/dequant/kernel.h"
#include "kernels/formats/search.h"

static void quantize(void *dst, const float *src, size_t width)
{
    search_row(dst, &ridge_grid_q6_k, src, NULL, width);
}

const ridge_dequant_kernel ridge_dequant_q6_k_avx2 = {
    .variant = {.name = "dequant_q6_k_avx2",
                .summary = "searches eight groups at a time",
                .kind = RIDGE_KERNEL_DEQUANT,
                .format = &ridge_format_q6_k,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .quantize = quantize,
};
