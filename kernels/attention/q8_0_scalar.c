#include "kernels/attention/coded_layout.h"
#include "kernels/attention/scalar.h"

static void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    append_codes(head, slot, k, v, head_dim, ridge_format_q8_0.quantize, 8);
}

static float element(const char *page, ridge_side side, size_t slot, size_t i, size_t head_dim)
{
    return ridge_coded_element(page, side, slot, i, head_dim, 8);
}

static void attend(const ridge_attention_tile *tile)
{
    attend_row(tile, element);
}

const ridge_attention_kernel ridge_attention_q8_0_scalar = {
    .variant = {.name = "attention_q8_0_scalar",
                .summary = "plain C",
                .kind = RIDGE_KERNEL_ATTENTION,
                .format = &ridge_format_q8_0,
                .priority = 10},
    .arith = RIDGE_ARITH_F32,
    .head_bytes = ridge_q8_0_head_bytes,
    .append = append,
    .attend = attend,
    .rows = 1,
};
