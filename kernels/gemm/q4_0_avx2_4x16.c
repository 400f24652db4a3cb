#include "kernels/gemm/q4_0_avx2.h"

const ridge_gemm_kernel ridge_gemm_q4_0_avx2_4x16 = {
    .variant = {.name = "gemm_q4_0_avx2_4x16",
                .summary = "sums a block in 16 bits",
                .kind = RIDGE_KERNEL_GEMM,
                .format = &ridge_format_q4_0,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    Q4_0_AVX2_FIELDS,
};
