/* Qwen3: Llama with a norm on each head of queries and keys, before RoPE. */
#include "models/arch/llama.h"

static void configure(ridge_config *config, ridge_fields *fields)
{
    ridge_llama_configure(config, fields, 128);
    ridge_qwen_windows(config, fields);
    config->attention_bias = ridge_field_flag(fields, "attention_bias", false);
    config->head_norms = true;
}

const ridge_arch ridge_arch_qwen3 = {
    .model_type = "qwen3",
    .configure = configure,
    .declare = ridge_llama_declare,
    .embed = ridge_embed_tokens,
    .layer = ridge_llama_layer,
    .head = ridge_llama_head,
};
