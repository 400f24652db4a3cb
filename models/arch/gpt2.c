/* GPT-2: learned positions, and projections that are stored transposed. */
#include "models/arch/pre_norm.h"

static void configure(ridge_config *config, ridge_fields *fields)
{
    static const ridge_size_keys keys = {"n_layer", "n_embd",       "n_inner",
                                         "n_head",  .ffn_times = 4, .context = "n_positions"};
    ridge_config_sizes(config, fields, keys);
    config->norm_epsilon = (float)ridge_field_positive(fields, "layer_norm_epsilon", 1e-5);
    config->tied = ridge_field_flag(fields, "tie_word_embeddings", true);
    if (!ridge_field_flag(fields, "scale_attn_weights", true))
        ridge_fields_refuse(fields, RIDGE_UNSUPPORTED, "scale_attn_weights false is not supported");
    ridge_field_unsupported(fields, "scale_attn_by_inverse_layer_idx");
    ridge_field_unsupported(fields, "add_cross_attention");
    ridge_config_activation(config, fields, "activation_function", "gelu_new");
    ridge_config_decoder_head(config, fields);
}

static ridge_linear_spec conv1d(const char *label, ridge_part part, const char *name, size_t rows,
                                size_t cols)
{
    ridge_linear_spec linear = ridge_dense(label, part, name, rows, cols, true);
    linear.order.transposed = true;
    return linear;
}

static void declare_layer(ridge_manifest *manifest, ridge_layer *w, size_t width, size_t ffn)
{
    ridge_declare_norm(manifest, &w->attn_norm, "ln_1", true);
    ridge_declare_linear(manifest, w->qkv, conv1d("qkv", RIDGE_PART_ATTN, "attn.c_attn", 3 * width, width));
    ridge_declare_linear(manifest, &w->attn_out,
                         conv1d("attn_out", RIDGE_PART_ATTN, "attn.c_proj", width, width));
    ridge_declare_norm(manifest, &w->ffn_norm, "ln_2", true);
    ridge_declare_linear(manifest, w->ffn_up, conv1d("ffn_up", RIDGE_PART_FFN, "mlp.c_fc", ffn, width));
    ridge_declare_linear(manifest, &w->ffn_down,
                         conv1d("ffn_down", RIDGE_PART_FFN, "mlp.c_proj", width, ffn));
}

static void declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
{
    const ridge_model_info *info = &config->info;
    const char *body = ridge_manifest_prefix(manifest, "transformer.", "wte.weight");
    for (size_t i = 0; i < info->layers; i++) {
        ridge_manifest_scope(manifest, "%sh.%zu.", body, i);
        declare_layer(manifest, &w->layers[i], info->width, info->ffn_width);
    }
    ridge_manifest_scope(manifest, "%s", body);
    ridge_declare_table(manifest, &w->positions, "wpe", info->context);
    ridge_declare_norm(manifest, &w->final_norm, "ln_f", true);
    ridge_manifest_scope(manifest, "%s", "");
    ridge_declare_tokens_and_head(manifest, *body ? "transformer.wte" : "wte", "lm_head");
}

static void embed(ridge_pass *pass, const ridge_weights *w)
{
    ridge_embed_tokens(pass, w);
    ridge_lookup(pass->ctx, pass->x, &w->positions, pass->positions, true);
}

static const ridge_gguf_module modules[] = {
    {"ln_1", "attn_norm", false},
    {"attn.c_attn", "attn_qkv", false},
    {"attn.c_proj", "attn_output", false},
    {"ln_2", "ffn_norm", false},
    {"mlp.c_fc", "ffn_up", false},
    {"mlp.c_proj", "ffn_down", false},
    {"wte", "token_embd", false},
    {"wpe", "position_embd", false},
    {"ln_f", "output_norm", false},
    {"lm_head", "output", false},
    {0},
};

static const struct ridge_gguf_fields gguf_fields = {
    "n_layer", "n_embd", "n_inner", "n_head", NULL, NULL, "n_positions", "layer_norm_epsilon"};

static const ridge_gguf_family gguf = {
    .name = "gpt2",
    .modules = modules,
    .fields = &gguf_fields,
    .activation = RIDGE_ACT_GELU_TANH,
};

const ridge_arch ridge_arch_gpt2 = {
    .model_type = "gpt2",
    .configure = configure,
    .declare = declare,
    .embed = embed,
    .layer = ridge_pre_norm_layer,
    .head = ridge_pre_norm_logits,
    .gguf = &gguf,
};
