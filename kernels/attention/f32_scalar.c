#include "kernels/attention/scalar.h"

static void append(void *head, size_t slot, const float *k, const float *v, size_t head_dim)
{
    float *page = head;
    for (size_t i = 0, padded = ridge_padded_dim(head_dim); i < head_dim; i++) {
        page[ridge_key_at(slot, i, padded)] = k[i];
        page[ridge_value_at(slot, i, padded)] = v[i];
    }
}

static float element(const char *page, ridge_side side, size_t slot, size_t i, size_t head_dim)
{
    return ((const float *)page)[ridge_element_at(side, slot, i, head_dim)];
}

static void attend(const ridge_attention_tile *tile)
{
    attend_row(tile, element);
}

const ridge_attention_kernel ridge_attention_f32_scalar = {
    .variant = {.name = "attention_f32_scalar",
                .summary = "plain C",
                .kind = RIDGE_KERNEL_ATTENTION,
                .format = &ridge_format_f32,
                .priority = 10},
    .arith = RIDGE_ARITH_F32,
    .head_bytes = ridge_f32_head_bytes,
    .append = append,
    .attend = attend,
    .rows = 1,
};
