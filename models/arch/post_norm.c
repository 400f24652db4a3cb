#include "models/arch/post_norm.h"

static void declare_dense(ridge_manifest *manifest, ridge_matrix *w, const char *label, ridge_part part,
                          const char *name, size_t rows, size_t cols)
{
    ridge_declare_linear(manifest, w, ridge_dense(label, part, name, rows, cols, true));
}

static void declare_layer(ridge_manifest *manifest, ridge_layer *w, const ridge_model_info *info,
                          const ridge_post_norm_names *names)
{
    const size_t width = info->width, ffn = info->ffn_width;
    const ridge_linear_spec qkv = {"qkv", RIDGE_PART_ATTN, width, .bias = true,
                                   .pieces = {{names->q, width}, {names->k, width}, {names->v, width}}};
    ridge_declare_linear(manifest, w->qkv, qkv);
    declare_dense(manifest, &w->attn_out, "attn_out", RIDGE_PART_ATTN, names->attn_out, width, width);
    ridge_declare_norm(manifest, &w->attn_norm, names->attn_norm, true);
    declare_dense(manifest, w->ffn_up, "ffn_up", RIDGE_PART_FFN, names->ffn_up, ffn, width);
    declare_dense(manifest, &w->ffn_down, "ffn_down", RIDGE_PART_FFN, names->ffn_down, width, ffn);
    ridge_declare_norm(manifest, &w->ffn_norm, names->ffn_norm, true);
}

void ridge_post_norm_declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config,
                             const ridge_post_norm_names *names)
{
    const ridge_model_info *info = &config->info;
    const char *body = ridge_manifest_prefix(manifest, names->body, "embeddings.word_embeddings.weight");
    ridge_manifest_scope(manifest, "%sembeddings.", body);
    ridge_declare_tokens(manifest, "word_embeddings");
    ridge_declare_table(manifest, &w->positions, "position_embeddings",
                        config->first_position + info->context);
    if (config->token_types)
        ridge_declare_table(manifest, &w->token_types, "token_type_embeddings", config->token_types);
    ridge_declare_norm(manifest, &w->embedding_norm, "LayerNorm", true);

    for (size_t i = 0; i < info->layers; i++) {
        ridge_manifest_scope(manifest, "%s%s%zu.", body, names->layers, i);
        declare_layer(manifest, &w->layers[i], info, names);
    }

    ridge_manifest_scope(manifest, "%s", names->pooler_in_body ? body : "");
    if (ridge_stored_kind(config) == RIDGE_MODEL_CLASSIFIER)
        declare_dense(manifest, &w->pooler, "pooler", RIDGE_PART_HEAD, names->pooler, info->width,
                      info->width);
    ridge_manifest_scope(manifest, "%s", "");
    if (ridge_stored_kind(config) != RIDGE_MODEL_ENCODER)
        declare_dense(manifest, &w->head, "head", RIDGE_PART_HEAD,
                      info->kind == RIDGE_MODEL_TAGGER ? "classifier" : names->head, info->output_width,
                      info->width);
}

void ridge_post_norm_embed(ridge_pass *pass, const ridge_weights *w)
{
    ridge_embed_tokens(pass, w);
    if (pass->config->token_types)
        ridge_lookup(pass->ctx, pass->x, &w->token_types, pass->token_types, true);
    ridge_lookup(pass->ctx, pass->x, &w->positions, pass->positions, true);
    ridge_layernorm(pass->ctx, pass->x, pass->x, &w->embedding_norm);
}

void ridge_post_norm_layer(ridge_pass *pass, const ridge_layer *w)
{
    ridge_self_attention(pass, &pass->x, w);
    ridge_linear_add(pass, pass->x, pass->heads, &w->attn_out);
    ridge_layernorm(pass->ctx, pass->x, pass->x, &w->attn_norm);

    ridge_feed_forward(pass, pass->x, w);
    ridge_layernorm(pass->ctx, pass->x, pass->x, &w->ffn_norm);
}

void ridge_post_norm_head(ridge_pass *pass, ridge_mat out, const ridge_weights *w)
{
    switch (ridge_stored_kind(pass->config)) {
    case RIDGE_MODEL_CLASSIFIER:
        ridge_gemm(pass->ctx, pass->h, pass->x, &w->pooler,
                   (ridge_epilogue){.activation = pass->config->pooler_activation});
        ridge_linear(pass, out, pass->h, &w->head);
        break;
    case RIDGE_MODEL_TAGGER:
        ridge_linear(pass, out, pass->x, &w->head);
        break;
    default:
        ridge_mat_copy(out, pass->x);
    }
}
