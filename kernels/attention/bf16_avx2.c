#include "kernels/attention/float_avx2.h"

static void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    append_floats(head, slot, k, v, head_dim, AS_BF16);
}

static void attend(const ridge_attention_tile *tile)
{
    RIDGE_WITH_COUNT_6(tile->rows, attend_rows, tile, AS_BF16);
}

const ridge_attention_kernel ridge_attention_bf16_avx2 = {
    .variant = {.name = "attention_bf16_avx2",
                .summary = "six query rows at a time, in f32",
                .kind = RIDGE_KERNEL_ATTENTION,
                .format = &ridge_format_bf16,
                .needs = RIDGE_CPU_AVX2,
                .priority = 20},
    .arith = RIDGE_ARITH_F32,
    .head_bytes = ridge_f16_head_bytes,
    .append = append,
    .attend = attend,
    .rows = PANEL_MAX_ROWS,
};
