/* gemm_q4_0_avx2_4x16 as it would be if it left memory to the hardware: shows what prefetching buys. */
#define RIDGE_NO_PREFETCH
#include "kernels/gemm/q4_0_avx2.h"

const ridge_gemm_kernel ridge_gemm_q4_0_avx2_noprefetch = {
    .variant = {.name = "gemm_q4_0_avx2_noprefetch",
                .summary = "slow on purpose: never prefetches",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q4_0,
                .needs = RIDGE_CPU_AVX2,
                .priority = 5},
    Q4_0_AVX2_FIELDS,
};
