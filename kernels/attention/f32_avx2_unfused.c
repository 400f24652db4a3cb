#define UNFUSED_ELEMENT AS_F32
#include "kernels/attention/unfused_avx2.h"

const ridge_attention_kernel ridge_attention_f32_avx2_unfused = {
    .variant = {.name = "attention_f32_avx2_unfused",
                .summary = "slow on purpose: stores the whole score matrix",
                .kind = RIDGE_KERNEL_ATTENTION,
                .format = &ridge_format_f32,
                .needs = RIDGE_CPU_AVX2,
                .priority = 5},
    .arith = RIDGE_ARITH_F32,
    .head_bytes = ridge_f32_head_bytes,
    .append = append,
    .attend_sequence = attend_sequence,
};
