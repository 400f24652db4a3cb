/* RoBERTa: BERT whose positions start after the padding token's id. */
#include "models/arch/roberta.h"

void ridge_roberta_configure(ridge_config *config, ridge_fields *fields)
{
    ridge_bert_configure(config, fields);
    config->first_position = ridge_field_index(fields, "pad_token_id", 1, RIDGE_MAX_CONTEXT) + 1;
    if (config->first_position < config->info.context)
        config->info.context -= config->first_position;
    else
        ridge_fields_refuse(fields, RIDGE_INVALID,
                            "max_position_embeddings (%zu) leaves no position after pad_token_id (%zu)",
                            config->info.context, config->first_position - 1);
}

void ridge_roberta_declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config)
{
    ridge_post_norm_names names = ridge_bert_names;
    names.body = "roberta.";
    names.pooler = "classifier.dense";
    names.pooler_in_body = false;
    names.head = "classifier.out_proj";
    ridge_post_norm_declare(manifest, w, config, &names);
}

/* A padding token in the text takes the position of its own id, and is not counted. */
void ridge_roberta_embed(ridge_pass *pass, const ridge_weights *w)
{
    const int32_t pad = (int32_t)pass->config->first_position - 1;
    for (size_t i = 0, row = 0; i < pass->n_segments; i++) {
        int32_t last = pad;
        for (size_t end = row + pass->segments[i].rows; row < end; row++)
            pass->positions[row] = pass->tokens[row] == pad ? pad : ++last;
    }
    ridge_post_norm_embed(pass, w);
}

const ridge_arch ridge_arch_roberta = {
    .model_type = "roberta",
    .configure = ridge_roberta_configure,
    .declare = ridge_roberta_declare,
    .embed = ridge_roberta_embed,
    .layer = ridge_post_norm_layer,
    .head = ridge_post_norm_head,
};
