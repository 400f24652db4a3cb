/* A tail is padded to a vector and takes the same path, so an element's result does not depend on its place.
 */
#include "kernels/core/neon.h"
#include "kernels/rowwise/kernel.h"

RIDGE_INLINE float32x4_t add_term(float32x4_t sum, float32x4_t term, bool squared)
{
    return squared ? vfmaq_f32(sum, term, term) : vaddq_f32(sum, term);
}

/* The mean of x - centre, or of its squares, in eight chains. */
RIDGE_INLINE float mean_about(const float *x, size_t width, float centre, bool squared)
{
    float32x4_t sums[8] = {0};
    size_t i = 0;
    for (; i + 32 <= width; i += 32)
        RIDGE_EACH (j, 8)
            sums[j] = add_term(sums[j], vsubq_f32(vld1q_f32(x + i + 4 * j), vdupq_n_f32(centre)), squared);
    for (; i < width; i += 4) {
        const float centres[4] = {centre, centre, centre, centre};
        sums[0] =
            add_term(sums[0], vsubq_f32(load_some(x + i, width - i), load_some(centres, width - i)), squared);
    }
    RIDGE_EACH (j, 4)
        sums[j] = vaddq_f32(sums[j], sums[j + 4]);
    return vaddvq_f32(vaddq_f32(vaddq_f32(sums[0], sums[1]), vaddq_f32(sums[2], sums[3]))) / (float)width;
}

static void norm_row(float *y, const float *x, size_t width, const ridge_norm *norm, bool centre)
{
    const float *gain = norm->gain, *bias = norm->bias;
    const float mean = centre ? mean_about(x, width, 0, false) : 0;
    const float scale = 1 / sqrtf(mean_about(x, width, mean, true) + norm->epsilon);
    for (size_t i = 0; i < width; i += 4) {
        float32x4_t v = vmulq_n_f32(vsubq_f32(load_some(x + i, width - i), vdupq_n_f32(mean)), scale);
        float32x4_t shift = bias ? load_some(bias + i, width - i) : vdupq_n_f32(0);
        store_some(y + i, vfmaq_f32(shift, v, load_some(gain + i, width - i)), width - i);
    }
}

static void rope(float *x, size_t heads, size_t head_dim, const float *turns)
{
    const size_t half = head_dim / 2;
    for (size_t i = 0; i < half; i += 4) {
        const size_t left = half - i;
        const float32x4_t cosine = load_some(turns + i, left), sine = load_some(turns + half + i, left);
        for (size_t head = 0; head < heads; head++) {
            float *first = x + head * head_dim + i, *second = first + half;
            float32x4_t a = load_some(first, left), b = load_some(second, left);
            store_some(first, vfmsq_f32(vmulq_f32(a, cosine), b, sine), left);
            store_some(second, vfmaq_f32(vmulq_f32(a, sine), b, cosine), left);
        }
    }
}

/* numerator / (1 + exp(-slope * x)) */
RIDGE_INLINE float32x4_t logistic(float32x4_t numerator, float32x4_t x, float slope)
{
    float32x4_t power = vminq_f32(vmulq_n_f32(x, -slope * (float)M_LOG2E), vdupq_n_f32(126));
    return vdivq_f32(numerator, vaddq_f32(vdupq_n_f32(1), exp2_lanes(power)));
}

RIDGE_INLINE float32x4_t relu(float32x4_t x)
{
    return vmaxq_f32(x, vdupq_n_f32(0));
}

/* relu(x) - t * Q(t), with t = |x| and Q the normal tail, whose logarithm is fitted on [0, 6]. */
RIDGE_INLINE float32x4_t gelu(float32x4_t x)
{
    static const float log2_tail[] = {6.46522708e-06F, -3.61654381e-05F, -0.000479526743F, 0.00747764171F,
                                      -0.0527530073F,  -0.459136238F,    -1.15111166F,     -1};
    float32x4_t t = vminq_f32(vabsq_f32(x), vdupq_n_f32(6));
    return vfmsq_f32(relu(x), t, exp2_lanes(polynomial(t, log2_tail, RIDGE_COUNT(log2_tail))));
}

RIDGE_INLINE float32x4_t activate(float32x4_t x, ridge_activation activation)
{
    switch (activation) {
    case RIDGE_ACT_RELU:
        return relu(x);
    case RIDGE_ACT_GELU:
        return gelu(x);
    case RIDGE_ACT_GELU_TANH:
        return logistic(x, vfmaq_f32(x, vmulq_f32(x, x), vmulq_n_f32(x, 0.044715F)), 2 * 0.797884561F);
    case RIDGE_ACT_SILU:
        return logistic(x, x, 1);
    case RIDGE_ACT_TANH:
        return vsubq_f32(logistic(vdupq_n_f32(2), x, 2), vdupq_n_f32(1));
    default:
        return x;
    }
}

RIDGE_INLINE float32x4_t biased(const float *sums, const float *bias, size_t at)
{
    return bias ? vaddq_f32(vld1q_f32(sums + at), vld1q_f32(bias + at)) : vld1q_f32(sums + at);
}

RIDGE_INLINE void finish_as(ridge_mat y, const float *sums, size_t sums_stride, const float *bias,
                            ridge_epilogue epilogue, ridge_activation activation)
{
    for (size_t row = 0; row < y.rows; row++, sums += sums_stride) {
        for (size_t i = 0; i < y.cols; i += 4) {
            float *out = ridge_mat_row(y, row) + i;
            float32x4_t v =
                activate(biased(sums, bias, epilogue.gated ? ridge_gated_row(i, false) : i), activation);
            if (epilogue.gated)
                v = vmulq_f32(v, biased(sums, bias, ridge_gated_row(i, true)));
            store_some(out, epilogue.accumulate ? vaddq_f32(v, load_some(out, y.cols - i)) : v, y.cols - i);
        }
    }
}

static void finish(ridge_mat y, const float *sums, size_t sums_stride, const float *bias,
                   ridge_epilogue epilogue)
{
    /* Unrolled, this gives each activation a loop of its own. */
    RIDGE_EACH (activation, RIDGE_ACT_END)
        if (activation == epilogue.activation)
            finish_as(y, sums, sums_stride, bias, epilogue, (ridge_activation)activation);
}

const ridge_rowwise_kernel ridge_rowwise_f32_neon = {
    .variant = {.name = "rowwise_f32_neon",
                .summary = "polynomial exponential and GELU",
                .kind = RIDGE_KERNEL_ROWWISE,
                .format = &ridge_format_f32,
                .needs = RIDGE_CPU_NEON,
                .priority = 20,
                .untimed = true},
    .norm = norm_row,
    .rope = rope,
    .finish = finish,
};
