/* Qwen2 and Qwen2.5: Llama with biases on queries, keys and values. */
#include "models/arch/llama.h"

void ridge_qwen_windows(ridge_config *config, ridge_fields *fields)
{
    if (ridge_field_flag(fields, "use_sliding_window", false))
        ridge_config_sliding_window(config, fields,
                                    ridge_field_index(fields, "max_window_layers", 28, RIDGE_MAX_LAYERS));
    ridge_config_layer_types(config, fields);
    ridge_field_unsupported(fields, "dual_chunk_attention_config");
}

static void configure(ridge_config *config, ridge_fields *fields)
{
    ridge_llama_configure(config, fields, 0);
    ridge_qwen_windows(config, fields);
    config->qkv_bias = true;
}

static const char *obstacle(const ridge_config *config)
{
    return config->info.heads * config->info.head_dim != config->info.width ? "a Qwen2 with this head_dim"
                                                                            : NULL;
}

static const ridge_gguf_family gguf = {
    .name = "qwen2",
    .modules = RIDGE_QWEN_MODULES,
    .fields = &ridge_llama_fields,
    .activation = RIDGE_ACT_SILU,
    .rms_norm = true,
    .obstacle = obstacle,
};

const ridge_arch ridge_arch_qwen2 = {
    .model_type = "qwen2",
    .configure = configure,
    .declare = ridge_llama_declare,
    .embed = ridge_embed_tokens,
    .layer = ridge_llama_layer,
    .head = ridge_llama_head,
    .gguf = &gguf,
};
