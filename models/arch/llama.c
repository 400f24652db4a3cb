/* Llama 2 and 3, and models that share their layout, such as SmolLM2. */
#include "models/arch/llama.h"

void ridge_llama_configure(ridge_config *config, ridge_fields *fields, size_t head_dim)
{
    ridge_size_keys keys = RIDGE_USUAL_SIZE_KEYS;
    keys.head_dim = "head_dim";
    keys.default_head_dim = head_dim;
    ridge_config_sizes(config, fields, keys);
    ridge_config_kv_heads(config, fields, "num_key_value_heads");
    config->norm_epsilon = (float)ridge_field_positive(fields, "rms_norm_eps", 1e-6);
    config->tied = ridge_field_flag(fields, "tie_word_embeddings", false);
    config->gated = true;
    ridge_config_activation(config, fields, "hidden_act", "silu");
    ridge_config_rope(config, fields);
    ridge_config_decoder_head(config, fields);
}

static void configure(ridge_config *config, ridge_fields *fields)
{
    ridge_llama_configure(config, fields, 0);
    config->attention_bias = ridge_field_flag(fields, "attention_bias", false);
    config->ffn_bias = ridge_field_flag(fields, "mlp_bias", false);
    ridge_field_unsupported(fields, "sliding_window");
}

static void declare_layer(ridge_manifest *manifest, ridge_layer *w, const ridge_config *config)
{
    const ridge_model_info *info = &config->info;
    const size_t width = info->width, ffn = info->ffn_width;
    const size_t q = info->heads * info->head_dim, kv = info->kv_heads * info->head_dim;
    const ridge_linear_spec qkv = {
        "qkv", RIDGE_PART_ATTN, width, config->attention_bias || config->qkv_bias,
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
    if (config->head_norms) {
        ridge_declare_head_norm(manifest, &w->q_norm, "self_attn.q_norm");
        ridge_declare_head_norm(manifest, &w->k_norm, "self_attn.k_norm");
    }
    ridge_declare_linear(manifest, &w->attn_out, out);
    ridge_declare_norm(manifest, &w->ffn_norm, "post_attention_layernorm", false);
    ridge_declare_linear(manifest, w->ffn_up, up);
    ridge_declare_linear(manifest, &w->ffn_down, down);
}

void ridge_llama_declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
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

void ridge_llama_layer(ridge_pass *pass, const ridge_layer *w)
{
    ridge_rmsnorm(pass->ctx, pass->h, pass->x, &w->attn_norm);
    ridge_self_attention(pass, &pass->h, w);
    ridge_linear_add(pass, pass->x, pass->heads, &w->attn_out);

    ridge_rmsnorm(pass->ctx, pass->h, pass->x, &w->ffn_norm);
    ridge_feed_forward(pass, pass->h, w);
}

void ridge_llama_head(ridge_pass *pass, ridge_mat out, const ridge_weights *w)
{
    ridge_rmsnorm(pass->ctx, pass->h, pass->x, &w->final_norm);
    ridge_linear(pass, out, pass->h, &w->head);
}

const ridge_gguf_module ridge_llama_modules[] = {
    {"self_attn.q_proj", "attn_q", true},
    {"self_attn.k_proj", "attn_k", true},
    {"self_attn.q_proj", "attn_q", false},
    {"self_attn.k_proj", "attn_k", false},
    {"self_attn.v_proj", "attn_v", false},
    {"self_attn.o_proj", "attn_output", false},
    {"self_attn.q_norm", "attn_q_norm", false},
    {"self_attn.k_norm", "attn_k_norm", false},
    {"input_layernorm", "attn_norm", false},
    {"post_attention_layernorm", "ffn_norm", false},
    {"mlp.gate_proj", "ffn_gate", false},
    {"mlp.up_proj", "ffn_up", false},
    {"mlp.down_proj", "ffn_down", false},
    {"embed_tokens", "token_embd", false},
    {"norm", "output_norm", false},
    {"lm_head", "output", false},
    {0},
};

const struct ridge_gguf_fields ridge_llama_fields = {
    "num_hidden_layers",   "hidden_size", "intermediate_size",       "num_attention_heads",
    "num_key_value_heads", "head_dim",    "max_position_embeddings", "rms_norm_eps"};

static const ridge_gguf_family gguf = {
    .name = "llama",
    .modules = ridge_llama_modules,
    .fields = &ridge_llama_fields,
    .implied = {{"{\"attention_bias\":true}", "blk.0.attn_q.bias"},
                {"{\"mlp_bias\":true}", "blk.0.ffn_up.bias"}},
    .activation = RIDGE_ACT_SILU,
    .rms_norm = true,
    .rope_factors = true,
};

const ridge_arch ridge_arch_llama = {
    .model_type = "llama",
    .configure = configure,
    .declare = ridge_llama_declare,
    .embed = ridge_embed_tokens,
    .layer = ridge_llama_layer,
    .head = ridge_llama_head,
    .gguf = &gguf,
};
