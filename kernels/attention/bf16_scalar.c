#include "kernels/attention/scalar.h"
#include "kernels/formats/half.h"

static void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    append_halves(head, slot, k, v, head_dim, ridge_to_bf16, RIDGE_BF16_MAX);
}

static float element(const char *page, ridge_side side, size_t slot, size_t i, size_t head_dim)
{
    return ridge_from_bf16(((const uint16_t *)page)[ridge_element_at(side, slot, i, head_dim)]);
}

static void attend(const ridge_attention_tile *tile)
{
    attend_row(tile, element);
}

const ridge_attention_kernel ridge_attention_bf16_scalar = {
    .variant = {.name = "attention_bf16_scalar",
                .summary = "plain C",
                .kind = RIDGE_KERNEL_ATTENTION,
                .format = &ridge_format_bf16,
                .priority = 10},
    .arith = RIDGE_ARITH_F32,
    .head_bytes = ridge_f16_head_bytes,
    .append = append,
    .attend = attend,
    .rows = 1,
};
