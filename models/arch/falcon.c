/* Falcon: attention and the feed-forward network side by side. 7B has one KV head and one norm a layer; 40B
 * (new_decoder_architecture) has several KV heads and a norm for each side. */
#include "models/arch/pre_norm.h"

static void configure_layout(ridge_config *config, ridge_fields *fields)
{
    const bool new_decoder = ridge_field_flag(fields, "new_decoder_architecture", false);
    if (new_decoder)
        ridge_config_kv_heads(config, fields, "num_kv_heads");
    else if (ridge_field_flag(fields, "multi_query", true))
        config->info.kv_heads = 1;

    config->parallel = ridge_field_flag(fields, "parallel_attn", true);
    const size_t norms = ridge_field_size(fields, "num_ln_in_parallel_attn", new_decoder ? 2 : 1, 2);
    config->shared_norm = config->parallel && norms == 1;
    if (new_decoder && !config->parallel)
        ridge_fields_refuse(fields, RIDGE_INVALID, "new_decoder_architecture needs parallel_attn");
    if (!new_decoder && config->parallel && norms == 2)
        ridge_fields_refuse(fields, RIDGE_INVALID,
                            "num_ln_in_parallel_attn 2 needs new_decoder_architecture");
}

static void configure(ridge_config *config, ridge_fields *fields)
{
    static const ridge_size_keys keys = {"num_hidden_layers",   "hidden_size",  "ffn_hidden_size",
                                         "num_attention_heads", .ffn_times = 4, .default_context = 2048};
    ridge_field_unsupported(fields, "alibi");
    ridge_config_sizes(config, fields, keys);
    configure_layout(config, fields);
    config->norm_epsilon = (float)ridge_field_positive(fields, "layer_norm_epsilon", 1e-5);
    config->tied = ridge_field_flag(fields, "tie_word_embeddings", true);
    config->attention_bias = config->ffn_bias = ridge_field_flag(fields, "bias", false);
    ridge_config_activation(config, fields, "activation", "gelu");
    ridge_config_rope(config, fields);
    ridge_config_decoder_head(config, fields);
}

static void declare_layer(ridge_manifest *manifest, ridge_layer *w, const ridge_config *config)
{
    const ridge_model_info *info = &config->info;
    const size_t width = info->width, ffn = info->ffn_width;
    const bool bias = config->attention_bias, two_sides = config->parallel && !config->shared_norm;
    ridge_linear_spec qkv = ridge_dense("qkv", RIDGE_PART_ATTN, "self_attention.query_key_value",
                                        width + 2 * info->kv_heads * info->head_dim, width, bias);
    qkv.order = (ridge_row_order){.kv_groups = info->kv_heads, .head_dim = info->head_dim};

    ridge_declare_norm(manifest, &w->attn_norm, two_sides ? "ln_attn" : "input_layernorm", true);
    ridge_declare_linear(manifest, w->qkv, qkv);
    ridge_declare_linear(
        manifest, &w->attn_out,
        ridge_dense("attn_out", RIDGE_PART_ATTN, "self_attention.dense", width, width, bias));
    if (!config->shared_norm)
        ridge_declare_norm(manifest, &w->ffn_norm, two_sides ? "ln_mlp" : "post_attention_layernorm", true);
    ridge_declare_linear(manifest, w->ffn_up,
                         ridge_dense("ffn_up", RIDGE_PART_FFN, "mlp.dense_h_to_4h", ffn, width, bias));
    ridge_declare_linear(manifest, &w->ffn_down,
                         ridge_dense("ffn_down", RIDGE_PART_FFN, "mlp.dense_4h_to_h", width, ffn, bias));
}

static void declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
{
    const char *body = ridge_manifest_prefix(manifest, "transformer.", "word_embeddings.weight");
    for (size_t i = 0; i < config->info.layers; i++) {
        ridge_manifest_scope(manifest, "%sh.%zu.", body, i);
        declare_layer(manifest, &w->layers[i], config);
    }
    ridge_manifest_scope(manifest, "%s", body);
    ridge_declare_norm(manifest, &w->final_norm, "ln_f", true);
    ridge_manifest_scope(manifest, "%s", "");
    ridge_declare_tokens_and_head(manifest, *body ? "transformer.word_embeddings" : "word_embeddings",
                                  "lm_head");
}

/* Both sides read the layer's input, so it is normed for both before either adds to it. */
static void parallel_layer(ridge_pass *pass, const ridge_layer *w)
{
    ridge_layernorm(pass->ctx, pass->h, pass->x, &w->attn_norm);
    ridge_self_attention(pass, &pass->h, w);
    if (!pass->config->shared_norm)
        ridge_layernorm(pass->ctx, pass->h, pass->x, &w->ffn_norm);

    ridge_linear_add(pass, pass->x, pass->heads, &w->attn_out);
    ridge_feed_forward(pass, pass->h, w);
}

static void layer(ridge_pass *pass, const ridge_layer *w)
{
    (pass->config->parallel ? parallel_layer : ridge_pre_norm_layer)(pass, w);
}

static const char *obstacle(const ridge_config *config)
{
    return !config->parallel        ? "a Falcon without parallel_attn"
           : config->attention_bias ? "a Falcon with biases"
                                    : NULL;
}

static const ridge_gguf_module modules[] = {
    {"input_layernorm", "attn_norm", false},
    {"ln_mlp", "attn_norm", false},
    {"ln_attn", "attn_norm_2", false},
    {"post_attention_layernorm", "ffn_norm", false},
    {"self_attention.query_key_value", "attn_qkv", false},
    {"self_attention.dense", "attn_output", false},
    {"mlp.dense_h_to_4h", "ffn_up", false},
    {"mlp.dense_4h_to_h", "ffn_down", false},
    {"word_embeddings", "token_embd", false},
    {"ln_f", "output_norm", false},
    {"lm_head", "output", false},
    {0},
};

static const struct ridge_gguf_fields gguf_fields = {
    "num_hidden_layers", "hidden_size", "ffn_hidden_size",         "num_attention_heads",
    "num_kv_heads",      NULL,          "max_position_embeddings", "layer_norm_epsilon"};

/* The new decoder with one norm and one KV head computes what 7B does. */
static const ridge_gguf_family gguf = {
    .name = "falcon",
    .modules = modules,
    .fields = &gguf_fields,
    .implied = {{"{\"new_decoder_architecture\":true,\"num_ln_in_parallel_attn\":1}", NULL},
                {"{\"num_ln_in_parallel_attn\":2}", "blk.0.attn_norm_2.weight"}},
    .activation = RIDGE_ACT_GELU,
    .obstacle = obstacle,
};

const ridge_arch ridge_arch_falcon = {
    .model_type = "falcon",
    .configure = configure,
    .declare = declare,
    .embed = ridge_embed_tokens,
    .layer = layer,
    .head = ridge_pre_norm_logits,
    .gguf = &gguf,
};
