/* BERT, and models saved as it, such as MiniLM. */
#include "models/arch/post_norm.h"

void ridge_bert_configure(ridge_config *config, ridge_fields *fields)
{
    ridge_config_sizes(config, fields, RIDGE_USUAL_SIZE_KEYS);
    config->pooler_activation = RIDGE_ACT_TANH;
    config->norm_epsilon = (float)ridge_field_positive(fields, "layer_norm_eps", 1e-12);
    config->token_types = ridge_field_size(fields, "type_vocab_size", 2, UINT16_MAX);
    const char *positions = ridge_field_text(fields, "position_embedding_type", "absolute");
    if (strcmp(positions, "absolute") != 0)
        ridge_fields_refuse(fields, RIDGE_UNSUPPORTED, "position_embedding_type '%s' is not supported",
                            positions);
    ridge_field_unsupported(fields, "is_decoder");
    ridge_field_unsupported(fields, "add_cross_attention");
    ridge_config_activation(config, fields, "hidden_act", "gelu");
    ridge_config_encoder_head(config, fields);
}

const ridge_post_norm_names ridge_bert_names = {
    .body = "bert.",
    .layers = "encoder.layer.",
    .q = "attention.self.query",
    .k = "attention.self.key",
    .v = "attention.self.value",
    .attn_out = "attention.output.dense",
    .attn_norm = "attention.output.LayerNorm",
    .ffn_up = "intermediate.dense",
    .ffn_down = "output.dense",
    .ffn_norm = "output.LayerNorm",
    .pooler = "pooler.dense",
    .head = "classifier",
    .pooler_in_body = true,
};

static void declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
{
    ridge_post_norm_declare(manifest, w, config, &ridge_bert_names);
}

const ridge_arch ridge_arch_bert = {
    .model_type = "bert",
    .configure = ridge_bert_configure,
    .declare = declare,
    .embed = ridge_post_norm_embed,
    .layer = ridge_post_norm_layer,
    .head = ridge_post_norm_head,
};
