/* The post-norm encoder that BERT and its descendants share. They differ in names, and in the pooler. */
#ifndef RIDGE_ARCH_POST_NORM_H
#define RIDGE_ARCH_POST_NORM_H

#include "models/arch/arch.h"

typedef struct {
    const char *body;   /* the prefix of a checkpoint that has a head */
    const char *layers; /* before a layer's number */
    const char *q, *k, *v, *attn_out, *attn_norm, *ffn_up, *ffn_down, *ffn_norm;
    const char *pooler, *head; /* of a sequence classifier */
    bool pooler_in_body;
} ridge_post_norm_names;

extern const ridge_post_norm_names ridge_bert_names;
void ridge_bert_configure(ridge_config *config, ridge_fields *fields);

void ridge_post_norm_declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config,
                             const ridge_post_norm_names *names);
void ridge_post_norm_embed(ridge_pass *pass, const ridge_weights *w);
void ridge_post_norm_layer(ridge_pass *pass, const ridge_layer *w);
void ridge_post_norm_head(ridge_pass *pass, ridge_mat out, const ridge_weights *w);

#endif
