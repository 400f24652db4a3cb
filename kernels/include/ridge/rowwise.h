/* Operations on each row alone. y may be x; otherwise they must not overlap. */
#ifndef RIDGE_ROWWISE_H
#define RIDGE_ROWWISE_H

#include <ridge/ctx.h>
#include <ridge/mat.h>

typedef enum {
    RIDGE_ACT_NONE,
    RIDGE_ACT_RELU,
    RIDGE_ACT_GELU,      /* x * Phi(x), with the error function */
    RIDGE_ACT_GELU_TANH, /* its approximation by tanh */
    RIDGE_ACT_SILU,      /* x * sigmoid(x) */
    RIDGE_ACT_TANH,
    RIDGE_ACT_END,
} ridge_activation;

typedef struct {
    const float *gain;
    const float *bias; /* may be NULL */
    float epsilon;
} ridge_norm;

/* y = x / sqrt(mean(x^2) + epsilon) * gain + bias */
void ridge_rmsnorm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_norm *norm);

/* The same, of x - mean(x). */
void ridge_layernorm(ridge_ctx *ctx, ridge_mat y, ridge_mat x, const ridge_norm *norm);

/* ridge_rmsnorm() of each head alone, in place. x is [tokens, heads * head_dim], and the heads share the
 * norm. */
void ridge_rmsnorm_heads(ridge_ctx *ctx, ridge_mat x, size_t head_dim, const ridge_norm *norm);

/* Rotary positions, in place. x is [tokens, heads * d]; turns is [tokens, d], each row d / 2 cosines and then
 * d / 2 sines. Element i of each head turns with element i + d / 2, as in Transformers. */
void ridge_rope(ridge_ctx *ctx, ridge_mat x, ridge_mat turns);

#endif
