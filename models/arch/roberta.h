/* RoBERTa's steps, which XLM-R shares. */
#ifndef RIDGE_ARCH_ROBERTA_H
#define RIDGE_ARCH_ROBERTA_H

#include "models/arch/post_norm.h"

void ridge_roberta_configure(ridge_config *config, ridge_fields *fields);
void ridge_roberta_declare(ridge_manifest *manifest, ridge_weights *w, const ridge_config *config);
void ridge_roberta_embed(ridge_pass *pass, const ridge_weights *w);

#endif
