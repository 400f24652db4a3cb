/* Llama 2 and 3, and models that share their layout, such as SmolLM2. */
#include "models/arch/arch.h"

static void configure(ridge_config *config, ridge_fields *fields)
{
    static const ridge_size_keys keys = {"num_hidden_layers", "hidden_size", "intermediate_size",
                                         "num_attention_heads", "head_dim"};
    ridge_model_info *info = &config->info;
    ridge_config_sizes(config, fields, keys);
    info->kv_heads = ridge_field_size(fields, "num_key_value_heads", info->heads, info->heads);
    if (info->heads % info->kv_heads != 0)
        ridge_fields_refuse(fields, RIDGE_INVALID,
                            "num_attention_heads (%zu) is not a multiple of num_key_value_heads (%zu)",
                            info->heads, info->kv_heads);
    config->norm_epsilon = (float)ridge_field_positive(fields, "rms_norm_eps", 1e-6);
    config->tied = ridge_field_flag(fields, "tie_word_embeddings", false);
    config->attention_bias = ridge_field_flag(fields, "attention_bias", false);
    config->ffn_bias = ridge_field_flag(fields, "mlp_bias", false);
    ridge_field_unsupported(fields, "sliding_window");
    ridge_config_activation(config, fields, "hidden_act", "silu");
    ridge_config_rope(config, fields);
    ridge_config_decoder_head(config, fields);
}

static void declare_layer(ridge_manifest *manifest, ridge_layer *w, const ridge_config *config)
{
    const ridge_model_info *info = &config->info;
    const size_t width = info->width, ffn = info->ffn_width;
    const size_t q = info->heads * info->head_dim, kv = info->kv_heads * info->head_dim;
    const ridge_linear_spec qkv = {
        "qkv", RIDGE_PART_ATTN, width, config->attention_bias,
        .pieces = {{"self_attn.q_proj", q}, {"self_attn.k_proj", kv}, {"self_attn.v_proj", kv}}};
    const ridge_linear_spec out = {"attn_out", RIDGE_PART_ATTN, q, config->attention_bias,
                                   .pieces = {{"self_attn.o_proj", width}}};
    const ridge_linear_spec up = {"ffn_up",      RIDGE_PART_FFN,
                                  width,         config->ffn_bias,
                                  .gated = true, .pieces = {{"mlp.gate_proj", ffn}, {"mlp.up_proj", ffn}}};
    const ridge_linear_spec down = {"ffn_down", RIDGE_PART_FFN, ffn, config->ffn_bias,
                                    .pieces = {{"mlp.down_proj", width}}};

    ridge_declare_norm(manifest, &w->attn_norm, "input_layernorm", false);
    ridge_declare_linear(manifest, w->qkv, qkv);
    ridge_declare_linear(manifest, &w->attn_out, out);
    ridge_declare_norm(manifest, &w->ffn_norm, "post_attention_layernorm", false);
    ridge_declare_linear(manifest, w->ffn_up, up);
    ridge_declare_linear(manifest, &w->ffn_down, down);
}

static void declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
{
    const char *body = ridge_manifest_prefix(manifest, "model.", "embed_tokens.weight");
    for (size_t i = 0; i < config->info.layers; i++) {
        ridge_manifest_scope(manifest, "%slayers.%zu.", body, i);
        declare_layer(manifest, &w->layers[i], config);
    }
    ridge_manifest_scope(manifest, "%s", body);
    ridge_declare_norm(manifest, &w->final_norm, "norm", false);
    ridge_manifest_scope(manifest, "%s", "");
    ridge_declare_tokens_and_head(manifest, *body ? "model.embed_tokens" : "embed_tokens", "lm_head");
}

static void embed(ridge_pass *pass, const ridge_weights *w)
{
    ridge_lookup(pass->ctx, pass->x, w->tokens, pass->tokens, false);
}

static void layer(ridge_pass *pass, const ridge_layer *w)
{
    ridge_rmsnorm(pass->ctx, pass->h, pass->x, &w->attn_norm);
    ridge_self_attention(pass, &pass->h, w->qkv);
    ridge_linear_add(pass, pass->x, pass->heads, &w->attn_out);

    ridge_rmsnorm(pass->ctx, pass->h, pass->x, &w->ffn_norm);
    ridge_gated_linear(pass, pass->h, w->ffn_up);
    ridge_linear_add(pass, pass->x, pass->hidden, &w->ffn_down);
}

static void head(ridge_pass *pass, ridge_mat out, const ridge_weights *w)
{
    ridge_rmsnorm(pass->ctx, pass->h, pass->x, &w->final_norm);
    ridge_linear(pass, out, pass->h, &w->head);
}

const ridge_arch ridge_arch_llama = {"llama", configure, declare, embed, layer, head};
