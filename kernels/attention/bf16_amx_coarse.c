#include "kernels/attention/bf16_amx.h"

static void attend(const ridge_attention_tile *tile)
{
    attend_terms(tile, 1);
}

const ridge_attention_kernel ridge_attention_bf16_amx_coarse = {
    .variant = {.name = "attention_bf16_amx_coarse",
                .summary = "half the products, but rounds queries and weights to bf16",
                .kind = RIDGE_KERNEL_ATTENTION,
                .format = &ridge_format_bf16,
                .needs = AMX_NEEDS,
                .priority = 16,
                .untimed = true},
    .arith = RIDGE_ARITH_BF16,
    .head_bytes = head_bytes,
    .append = append,
    .attend = attend,
    .rows = TILE_ROWS,
    .rounding = 0x1p-8F,
    .enter = enter,
    .leave = amx_release,
};
