#include "kernels/attention/float_neon.h"

static void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    append_floats(head, slot, k, v, head_dim, AS_BF16);
}

static void multiply(const panel_product *product, size_t panels, size_t rows)
{
    RIDGE_WITH_COUNT_6(rows, multiply_panels, *product, panels, AS_BF16);
}

static void attend(const ridge_attention_tile *tile)
{
    attend_floats(tile, multiply, AS_BF16);
}

const ridge_attention_kernel ridge_attention_bf16_neon = {
    .variant = {.name = "attention_bf16_neon",
                .summary = "six query rows at a time, in f32",
                .kind = RIDGE_KERNEL_ATTENTION,
                .format = &ridge_format_bf16,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .arith = RIDGE_ARITH_F32,
    .head_bytes = ridge_f16_head_bytes,
    .append = append,
    .attend = attend,
    .rows = PANEL_MAX_ROWS,
};
