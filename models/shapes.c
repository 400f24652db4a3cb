#include "models/shapes.h"

#include <ridge/model.h>

#include "kernels/core/common.h"
#include "kernels/core/random.h"
#include "models/io/json.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* Sizes are those of the published configs. */
#define SIZES(layers, width, ffn, heads, vocab, context)                                                     \
    "\"num_hidden_layers\":" #layers ",\"hidden_size\":" #width ",\"intermediate_size\":" #ffn               \
    ",\"num_attention_heads\":" #heads ",\"vocab_size\":" #vocab ",\"max_position_embeddings\":" #context
#define CONFIG(type, fields) "{\"model_type\":\"" type "\"," fields "}"
#define LLAMA(sizes, kv_heads, tied, rope)                                                                   \
    CONFIG("llama", sizes ",\"num_key_value_heads\":" #kv_heads ",\"tie_word_embeddings\":" #tied            \
                          ",\"rms_norm_eps\":1e-5,\"rope_parameters\":{" rope "}")
#define ROPE(theta) "\"rope_theta\":" #theta
#define ROPE_LLAMA3(factor)                                                                                  \
    ROPE(500000)                                                                                             \
    ",\"rope_type\":\"llama3\",\"factor\":" #factor                                                          \
    ",\"low_freq_factor\":1,\"high_freq_factor\":4,\"original_max_position_embeddings\":8192"
#define MISTRAL(sizes)                                                                                       \
    CONFIG("mistral", sizes ",\"num_key_value_heads\":8,\"rms_norm_eps\":1e-5,\"sliding_window\":4096")
#define QWEN(type, sizes, kv_heads, tied)                                                                    \
    CONFIG(type,                                                                                             \
           sizes ",\"num_key_value_heads\":" #kv_heads ",\"tie_word_embeddings\":" #tied "," ROPE(1000000))
#define BERT(sizes) CONFIG("bert", sizes)
#define XLM_R(sizes) CONFIG("xlm-roberta", sizes ",\"type_vocab_size\":1,\"layer_norm_eps\":1e-5")
#define MMBERT(sizes) CONFIG("modernbert", sizes ",\"local_rope_theta\":160000")

static const struct {
    const char *name, *config;
} shapes[] = {
    {"smollm2-135m", LLAMA(SIZES(30, 576, 1536, 9, 49152, 8192), 3, true, ROPE(100000))},
    {"llama-3.2-1b", LLAMA(SIZES(16, 2048, 8192, 32, 128256, 131072), 8, true, ROPE_LLAMA3(32))},
    {"llama-3.2-3b", LLAMA(SIZES(28, 3072, 8192, 24, 128256, 131072), 8, true, ROPE_LLAMA3(32))},
    {"llama-2-7b", LLAMA(SIZES(32, 4096, 11008, 32, 32000, 4096), 32, false, ROPE(10000))},
    {"llama-3.1-8b", LLAMA(SIZES(32, 4096, 14336, 32, 128256, 131072), 8, false, ROPE_LLAMA3(8))},
    {"mistral-7b", MISTRAL(SIZES(32, 4096, 14336, 32, 32000, 32768))},
    {"qwen2.5-0.5b", QWEN("qwen2", SIZES(24, 896, 4864, 14, 151936, 32768), 2, true)},
    {"qwen2.5-7b", QWEN("qwen2", SIZES(28, 3584, 18944, 28, 152064, 131072), 4, false)},
    {"qwen3-0.6b", QWEN("qwen3", SIZES(28, 1024, 3072, 16, 151936, 40960), 8, true)},
    {"qwen3-8b", QWEN("qwen3", SIZES(36, 4096, 12288, 32, 151936, 40960), 8, false)},
    {"falcon-7b", "{\"model_type\":\"falcon\",\"num_hidden_layers\":32,\"hidden_size\":4544,"
                  "\"num_attention_heads\":71,\"vocab_size\":65024}"},
    {"gpt2", "{\"model_type\":\"gpt2\",\"n_layer\":12,\"n_embd\":768,\"n_head\":12,\"vocab_size\":50257,"
             "\"n_positions\":1024}"},
    {"minilm-l6", BERT(SIZES(6, 384, 1536, 12, 30522, 512))},
    {"distilbert-base", "{\"model_type\":\"distilbert\",\"n_layers\":6,\"dim\":768,\"hidden_dim\":3072,"
                        "\"n_heads\":12,\"vocab_size\":30522,\"max_position_embeddings\":512}"},
    {"bert-base", BERT(SIZES(12, 768, 3072, 12, 30522, 512))},
    {"bert-large", BERT(SIZES(24, 1024, 4096, 16, 30522, 512))},
    {"xlm-roberta-base", XLM_R(SIZES(12, 768, 3072, 12, 250002, 514))},
    {"modernbert-base", CONFIG("modernbert", SIZES(22, 768, 1152, 12, 50368, 8192))},
    {"mmbert-small", MMBERT(SIZES(22, 384, 1152, 6, 256000, 8192))},
    {"mmbert-base", MMBERT(SIZES(22, 768, 1152, 12, 256000, 8192))},
};

const char *ridge_shape_name(size_t index)
{
    return index < RIDGE_COUNT(shapes) ? shapes[index].name : NULL;
}

ridge_status ridge_shape_config(json_t **out, const char *name, ridge_error *err)
{
    char known[512] = "";
    for (size_t i = 0; i < RIDGE_COUNT(shapes); i++) {
        ridge_list_append(known, sizeof known, shapes[i].name);
        if (strcasecmp(name, shapes[i].name) == 0) {
            *out = json_loads(shapes[i].config, JSON_DECODE_INT_AS_REAL, NULL);
            return *out ? RIDGE_OK : ridge_out_of_memory(err);
        }
    }
    struct stat info;
    if (stat(name, &info) != 0)
        return ridge_fail(err, RIDGE_NOT_FOUND, "shape:%s is neither a config file nor one of %s", name,
                          known);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", name, S_ISDIR(info.st_mode) ? "/config.json" : "");
    return ridge_json_load(out, path, err);
}

void ridge_shape_row(float *dst, size_t width, float mean, uint64_t seed, const char *tensor, size_t row)
{
    const float spread = 0.02F; /* far smaller weights would give subnormal f16 scales, which are slow */
    ridge_random random = {seed};
    for (const char *c = tensor; *c; c++)
        random.state = ridge_random_next(&random) ^ (unsigned char)*c;
    random.state = ridge_random_next(&random) ^ row;
    random.state = ridge_random_next(&random);
    for (size_t i = 0; i < width; i++)
        dst[i] = mean + spread * ridge_random_normal(&random);
}
