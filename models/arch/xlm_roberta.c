/* XLM-R: RoBERTa with a vocabulary of a hundred languages. */
#include "models/arch/roberta.h"

const ridge_arch ridge_arch_xlm_roberta = {
    .model_type = "xlm-roberta",
    .configure = ridge_roberta_configure,
    .declare = ridge_roberta_declare,
    .embed = ridge_roberta_embed,
    .layer = ridge_post_norm_layer,
    .head = ridge_post_norm_head,
};
