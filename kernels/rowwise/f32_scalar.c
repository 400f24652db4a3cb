#include "kernels/rowwise/kernel.h"

#include <math.h>

static void norm_row(float *y, const float *x, size_t width, const ridge_norm *norm, bool centre)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; centre && i < width; i++)
        sum += x[i];
    float mean = (float)(sum / (double)width);
    for (size_t i = 0; i < width; i++)
        squares += (double)(x[i] - mean) * (x[i] - mean);
    float scale = (float)(1 / sqrt(squares / (double)width + norm->epsilon));
    for (size_t i = 0; i < width; i++)
        y[i] = (x[i] - mean) * scale * norm->gain[i] + (norm->bias ? norm->bias[i] : 0);
}

static void rope(float *x, size_t heads, size_t head_dim, const float *turns)
{
    size_t half = head_dim / 2;
    for (; heads; heads--, x += head_dim) {
        for (size_t i = 0; i < half; i++) {
            float a = x[i], b = x[half + i], cosine = turns[i], sine = turns[half + i];
            x[i] = a * cosine - b * sine;
            x[half + i] = b * cosine + a * sine;
        }
    }
}

static float activate(float x, ridge_activation activation)
{
    switch (activation) {
    case RIDGE_ACT_RELU:
        return x < 0 ? 0 : x;
    case RIDGE_ACT_GELU:
        return 0.5F * x * erfcf(-x * (float)M_SQRT1_2);
    case RIDGE_ACT_GELU_TANH:
        return 0.5F * x * (1 + tanhf(0.797884561F * (x + 0.044715F * x * x * x)));
    case RIDGE_ACT_SILU:
        return x / (1 + expf(-x));
    case RIDGE_ACT_TANH:
        return tanhf(x);
    default:
        return x;
    }
}

static float biased(const float *sums, const float *bias, size_t at)
{
    return bias ? sums[at] + bias[at] : sums[at];
}

static void finish(ridge_mat y, const float *sums, size_t sums_stride, const float *bias,
                   ridge_epilogue epilogue)
{
    for (size_t row = 0; row < y.rows; row++, sums += sums_stride) {
        float *out = ridge_mat_row(y, row);
        for (size_t i = 0; i < y.cols; i++) {
            float value = biased(sums, bias, epilogue.gated ? ridge_gated_row(i, false) : i);
            value = activate(value, epilogue.activation);
            if (epilogue.gated)
                value *= biased(sums, bias, ridge_gated_row(i, true));
            out[i] = epilogue.accumulate ? out[i] + value : value;
        }
    }
}

const ridge_rowwise_kernel ridge_rowwise_f32_scalar = {
    .variant = {.name = "rowwise_f32_scalar",
                .summary = "plain C, with the C library's functions",
                .kind = RIDGE_KERNEL_ROWWISE,
                .format = &ridge_format_f32,
                .priority = 10},
    .norm = norm_row,
    .rope = rope,
    .finish = finish,
};
