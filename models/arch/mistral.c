/* Mistral: Llama with a sliding window in every layer, unless the config's is null. */
#include "models/arch/llama.h"

static void configure(ridge_config *config, ridge_fields *fields)
{
    ridge_llama_configure(config, fields, 0);
    ridge_field_unsupported(fields, "layer_types");
    ridge_config_sliding_window(config, fields, 0);
}

/* To GGUF it is a llama, and one without a window is read back as that. */
static const ridge_gguf_family gguf = {
    .name = "llama",
    .modules = ridge_llama_modules,
    .fields = &ridge_llama_fields,
    .activation = RIDGE_ACT_SILU,
    .rms_norm = true,
    .rope_factors = true,
    .window = true,
};

const ridge_arch ridge_arch_mistral = {
    .model_type = "mistral",
    .configure = configure,
    .declare = ridge_llama_declare,
    .embed = ridge_embed_tokens,
    .layer = ridge_llama_layer,
    .head = ridge_llama_head,
    .gguf = &gguf,
};
