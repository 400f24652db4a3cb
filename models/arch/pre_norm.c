#include "models/arch/pre_norm.h"

void ridge_pre_norm_layer(ridge_pass *pass, const ridge_layer *w)
{
    if (w->attn_norm.gain)
        ridge_layernorm(pass->ctx, pass->h, pass->x, &w->attn_norm);
    ridge_self_attention(pass, w->attn_norm.gain ? &pass->h : &pass->x, w);
    ridge_linear_add(pass, pass->x, pass->heads, &w->attn_out);

    ridge_layernorm(pass->ctx, pass->h, pass->x, &w->ffn_norm);
    ridge_feed_forward(pass, pass->h, w);
}

void ridge_pre_norm_logits(ridge_pass *pass, ridge_mat out, const ridge_weights *w)
{
    ridge_layernorm(pass->ctx, pass->h, pass->x, &w->final_norm);
    ridge_linear(pass, out, pass->h, &w->head);
}
