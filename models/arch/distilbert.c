/* DistilBERT: BERT without token types, and with a ReLU before its classifier. */
#include "models/arch/post_norm.h"

static void configure(ridge_config *config, ridge_fields *fields)
{
    ridge_config_sizes(config, fields,
                       (ridge_size_keys){"n_layers", "dim", "hidden_dim", .heads = "n_heads"});
    config->norm_epsilon = 1e-12F;
    config->pooler_activation = RIDGE_ACT_RELU;
    ridge_config_activation(config, fields, "activation", "gelu");
    ridge_config_encoder_head(config, fields);
}

static void declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
{
    static const ridge_post_norm_names names = {
        .body = "distilbert.",
        .layers = "transformer.layer.",
        .q = "attention.q_lin",
        .k = "attention.k_lin",
        .v = "attention.v_lin",
        .attn_out = "attention.out_lin",
        .attn_norm = "sa_layer_norm",
        .ffn_up = "ffn.lin1",
        .ffn_down = "ffn.lin2",
        .ffn_norm = "output_layer_norm",
        .pooler = "pre_classifier",
        .head = "classifier",
    };
    ridge_post_norm_declare(manifest, w, config, &names);
}

const ridge_arch ridge_arch_distilbert = {
    .model_type = "distilbert",
    .configure = configure,
    .declare = declare,
    .embed = ridge_post_norm_embed,
    .layer = ridge_post_norm_layer,
    .head = ridge_post_norm_head,
};
