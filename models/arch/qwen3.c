/* Qwen3: Llama with a norm on each head of queries and keys, before RoPE. */
#include "models/arch/llama.h"

static void configure(ridge_config *config, ridge_fields *fields)
{
    ridge_llama_configure(config, fields, 128);
    ridge_qwen_windows(config, fields);
    config->attention_bias = ridge_field_flag(fields, "attention_bias", false);
    config->head_norms = true;
}

static const char *obstacle(const ridge_config *config)
{
    return config->attention_bias ? "a Qwen3 with biases" : NULL;
}

static const ridge_gguf_family gguf = {
    .name = "qwen3",
    .modules = RIDGE_QWEN_MODULES,
    .fields = &ridge_llama_fields,
    .activation = RIDGE_ACT_SILU,
    .rms_norm = true,
    .obstacle = obstacle,
};

const ridge_arch ridge_arch_qwen3 = {
    .model_type = "qwen3",
    .configure = configure,
    .declare = ridge_llama_declare,
    .embed = ridge_embed_tokens,
    .layer = ridge_llama_layer,
    .head = ridge_llama_head,
    .gguf = &gguf,
};
