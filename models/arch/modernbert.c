/* ModernBERT and mmBERT: a pre-norm encoder with RoPE, most of whose layers see only nearby tokens. */
#include "models/arch/pre_norm.h"

static void configure_attention(ridge_config *config, ridge_fields *fields)
{
    const size_t reach = ridge_field_size(fields, "local_attention", 128, RIDGE_MAX_CONTEXT) / 2;
    const size_t period = ridge_field_size(fields, "global_attn_every_n_layers", 3, RIDGE_MAX_CONTEXT);
    config->window = (ridge_mask){reach, reach};
    config->has_window = true;
    for (size_t i = 0; i < config->info.layers; i++)
        config->windowed[i] = i % period != 0;
    ridge_config_layer_types(config, fields);
    ridge_config_two_ropes(config, fields, ridge_field_positive(fields, "global_rope_theta", 160000),
                           ridge_field_positive(fields, "local_rope_theta", 10000));
}

static void configure_classifier(ridge_config *config, ridge_fields *fields)
{
    config->pooler_bias = ridge_field_flag(fields, "classifier_bias", false);
    config->pooler_activation = ridge_field_activation(fields, "classifier_activation", "gelu");
    if (config->info.kind != RIDGE_MODEL_CLASSIFIER)
        return;
    const char *pooling = ridge_field_text(fields, "classifier_pooling", "cls");
    config->mean_pooling = strcmp(pooling, "mean") == 0;
    if (!config->mean_pooling && strcmp(pooling, "cls") != 0)
        ridge_fields_refuse(fields, RIDGE_UNSUPPORTED, "classifier_pooling '%s' is not supported", pooling);
}

static void configure(ridge_config *config, ridge_fields *fields)
{
    ridge_config_sizes(config, fields, RIDGE_USUAL_SIZE_KEYS);
    config->norm_epsilon = (float)ridge_field_positive(fields, "norm_eps", 1e-5);
    config->norm_bias = ridge_field_flag(fields, "norm_bias", false);
    config->attention_bias = ridge_field_flag(fields, "attention_bias", false);
    config->ffn_bias = ridge_field_flag(fields, "mlp_bias", false);
    config->gated = true;
    ridge_field_unsupported(fields, "is_causal");
    ridge_config_activation(config, fields, "hidden_activation", "gelu");
    configure_attention(config, fields);
    ridge_config_encoder_head(config, fields);
    if (config->info.kind != RIDGE_MODEL_ENCODER)
        configure_classifier(config, fields);
}

static void declare_layer(ridge_manifest *manifest, ridge_layer *w, const ridge_config *config, bool first)
{
    const size_t width = config->info.width, ffn = config->info.ffn_width;
    const bool bias = config->attention_bias;
    ridge_linear_spec up = ridge_dense("ffn_up", RIDGE_PART_FFN, "mlp.Wi", 2 * ffn, width, config->ffn_bias);
    up.gated = true;

    if (!first) /* the embeddings have just been normed */
        ridge_declare_norm(manifest, &w->attn_norm, "attn_norm", config->norm_bias);
    ridge_declare_linear(manifest, w->qkv,
                         ridge_dense("qkv", RIDGE_PART_ATTN, "attn.Wqkv", 3 * width, width, bias));
    ridge_declare_linear(manifest, &w->attn_out,
                         ridge_dense("attn_out", RIDGE_PART_ATTN, "attn.Wo", width, width, bias));
    ridge_declare_norm(manifest, &w->ffn_norm, "mlp_norm", config->norm_bias);
    ridge_declare_linear(manifest, w->ffn_up, up);
    ridge_declare_linear(manifest, &w->ffn_down,
                         ridge_dense("ffn_down", RIDGE_PART_FFN, "mlp.Wo", width, ffn, config->ffn_bias));
}

static void declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
{
    const ridge_model_info *info = &config->info;
    const char *body = ridge_manifest_prefix(manifest, "model.", "embeddings.tok_embeddings.weight");
    ridge_manifest_scope(manifest, "%sembeddings.", body);
    ridge_declare_tokens(manifest, "tok_embeddings");
    ridge_declare_norm(manifest, &w->embedding_norm, "norm", config->norm_bias);
    for (size_t i = 0; i < info->layers; i++) {
        ridge_manifest_scope(manifest, "%slayers.%zu.", body, i);
        declare_layer(manifest, &w->layers[i], config, i == 0);
    }
    ridge_manifest_scope(manifest, "%s", body);
    ridge_declare_norm(manifest, &w->final_norm, "final_norm", config->norm_bias);
    if (ridge_stored_kind(config) == RIDGE_MODEL_ENCODER)
        return;

    ridge_manifest_scope(manifest, "%s", "");
    ridge_declare_linear(
        manifest, &w->pooler,
        ridge_dense("pooler", RIDGE_PART_HEAD, "head.dense", info->width, info->width, config->pooler_bias));
    ridge_declare_norm(manifest, &w->pooler_norm, "head.norm", config->norm_bias);
    ridge_declare_linear(
        manifest, &w->head,
        ridge_dense("head", RIDGE_PART_HEAD, "classifier", info->output_width, info->width, true));
}

static void embed(ridge_pass *pass, const ridge_weights *w)
{
    ridge_embed_tokens(pass, w);
    ridge_layernorm(pass->ctx, pass->x, pass->x, &w->embedding_norm);
}

static void head(ridge_pass *pass, ridge_mat out, const ridge_weights *w)
{
    const ridge_config *config = pass->config;
    if (ridge_stored_kind(config) == RIDGE_MODEL_ENCODER) {
        ridge_layernorm(pass->ctx, out, pass->x, &w->final_norm);
        return;
    }
    ridge_layernorm(pass->ctx, pass->x, pass->x, &w->final_norm);
    if (config->mean_pooling)
        ridge_pass_mean_pool(pass);
    ridge_gemm(pass->ctx, pass->h, pass->x, &w->pooler,
               (ridge_epilogue){.activation = config->pooler_activation});
    ridge_layernorm(pass->ctx, pass->h, pass->h, &w->pooler_norm);
    ridge_linear(pass, out, pass->h, &w->head);
}

const ridge_arch ridge_arch_modernbert = {
    .model_type = "modernbert",
    .configure = configure,
    .declare = declare,
    .embed = embed,
    .layer = ridge_pre_norm_layer,
    .head = head,
};
