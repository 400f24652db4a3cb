#include "tests/models/tiny.h"

#include "kernels/core/random.h"
#include "tests/support/support.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Configs ---- */

static const char llama_config[] =
    "{\"model_type\": \"llama\", \"vocab_size\": 275, \"hidden_size\": 64, \"intermediate_size\": 96,"
    " \"num_hidden_layers\": 2, \"num_attention_heads\": 2, \"num_key_value_heads\": 1,"
    " \"max_position_embeddings\": 2048, \"hidden_act\": \"silu\", \"rms_norm_eps\": 1e-5,"
    " \"rope_theta\": 10000.0, \"tie_word_embeddings\": false, \"eos_token_id\": 274}";
static const char bert_config[] =
    "{\"model_type\": \"bert\", \"vocab_size\": 123, \"hidden_size\": 64, \"intermediate_size\": 96,"
    " \"num_hidden_layers\": 2, \"num_attention_heads\": 2, \"max_position_embeddings\": 512,"
    " \"type_vocab_size\": 2, \"hidden_act\": \"gelu\", \"layer_norm_eps\": 1e-12}";
static const char distilbert_config[] =
    "{\"model_type\": \"distilbert\", \"vocab_size\": 123, \"dim\": 64, \"hidden_dim\": 96, \"n_layers\": 2,"
    " \"n_heads\": 2, \"max_position_embeddings\": 512, \"activation\": \"gelu\"}";
static const char classifier_labels[] = "{\"id2label\": {\"0\": \"NEGATIVE\", \"1\": \"POSITIVE\"}}";
static const char tagger_labels[] =
    "{\"id2label\": {\"0\": \"O\", \"1\": \"B-PER\", \"2\": \"I-PER\", \"3\": \"B-LOC\", \"4\": \"I-LOC\"}}";

static void merge(json_t *config, const char *changes)
{
    json_error_t error;
    json_t *members = json_loads(changes, 0, &error), *value;
    if (!members)
        test_fail("%s in %s", error.text, changes);
    const char *key;
    json_object_foreach(members, key, value)
    {
        if (json_is_null(value))
            json_object_del(config, key);
        else
            json_object_set(config, key, value);
    }
    json_decref(members);
}

/* Releases the value. */
static void save_json(const char *folder, const char *name, json_t *value)
{
    assert_int_equal(json_dump_file(value, test_string("%s/%s", folder, name), JSON_INDENT(2)), 0);
    json_decref(value);
}

void tiny_edit_config(const char *folder, const char *changes)
{
    json_t *config = json_load_file(test_string("%s/config.json", folder), 0, NULL);
    assert_non_null(config);
    merge(config, changes);
    save_json(folder, "config.json", config);
}

/* ---- Which tensors each architecture has ---- */

typedef struct {
    const char *name;
    size_t rows, cols; /* a vector has no rows */
} tensor;

typedef struct {
    const tiny_options *options;
    const char *architecture;
    json_t *config;
    tensor tensors[256];
    size_t count;
} plan;

static bool is(const plan *p, const char *word)
{
    return strstr(p->architecture, word) != NULL;
}

static size_t size_of(const plan *p, const char *key, size_t otherwise)
{
    const json_t *value = json_object_get(p->config, key);
    return value ? (size_t)json_integer_value(value) : otherwise;
}

static bool flag(const plan *p, const char *key)
{
    return json_is_true(json_object_get(p->config, key));
}

static size_t labels(const plan *p)
{
    const json_t *names = json_object_get(p->config, "id2label");
    return names ? json_object_size(names) : 2;
}

static bool names_tensor(const char *option, const char *name)
{
    return option && strcmp(option, name) == 0;
}

static void add(plan *p, const char *name, size_t rows, size_t cols)
{
    assert_true(p->count < RIDGE_COUNT(p->tensors));
    if (names_tensor(p->options->misshape, name))
        *(rows ? &rows : &cols) += 1;
    if (!names_tensor(p->options->omit, name))
        p->tensors[p->count++] = (tensor){name, rows, cols};
}

/* A linear layer, a table, or with no rows a norm. */
static void add_module(plan *p, const char *prefix, const char *name, size_t rows, size_t cols, bool bias)
{
    add(p, test_string("%s%s.weight", prefix, name), rows, cols);
    if (bias)
        add(p, test_string("%s%s.bias", prefix, name), 0, rows ? rows : cols);
}

static void plan_llama(plan *p)
{
    size_t width = size_of(p, "hidden_size", 0), ffn = size_of(p, "intermediate_size", 0);
    size_t heads = size_of(p, "num_attention_heads", 1), head_dim = size_of(p, "head_dim", width / heads);
    size_t q = heads * head_dim, kv = size_of(p, "num_key_value_heads", heads) * head_dim;
    size_t vocab = size_of(p, "vocab_size", 0);
    bool attention_bias = flag(p, "attention_bias"), mlp_bias = flag(p, "mlp_bias");

    add_module(p, "model.", "embed_tokens", vocab, width, false);
    for (size_t i = 0; i < size_of(p, "num_hidden_layers", 0); i++) {
        const char *layer = test_string("model.layers.%zu.", i);
        add_module(p, layer, "input_layernorm", 0, width, false);
        add_module(p, layer, "self_attn.q_proj", q, width, attention_bias);
        add_module(p, layer, "self_attn.k_proj", kv, width, attention_bias);
        add_module(p, layer, "self_attn.v_proj", kv, width, attention_bias);
        add_module(p, layer, "self_attn.o_proj", width, q, attention_bias);
        add_module(p, layer, "post_attention_layernorm", 0, width, false);
        add_module(p, layer, "mlp.gate_proj", ffn, width, mlp_bias);
        add_module(p, layer, "mlp.up_proj", ffn, width, mlp_bias);
        add_module(p, layer, "mlp.down_proj", width, ffn, mlp_bias);
    }
    add_module(p, "model.", "norm", 0, width, false);
    if (!flag(p, "tie_word_embeddings"))
        add_module(p, "", "lm_head", vocab, width, false);
}

static void plan_embeddings(plan *p, const char *prefix, size_t width)
{
    size_t positions = size_of(p, "max_position_embeddings", 0);
    add_module(p, prefix, "embeddings.word_embeddings", size_of(p, "vocab_size", 0), width, false);
    add_module(p, prefix, "embeddings.position_embeddings", positions, width, false);
    add_module(p, prefix, "embeddings.LayerNorm", 0, width, true);
}

static void plan_bert(plan *p)
{
    const char *prefix = is(p, "For") ? "bert." : "";
    size_t width = size_of(p, "hidden_size", 0), ffn = size_of(p, "intermediate_size", 0);

    plan_embeddings(p, prefix, width);
    add_module(p, prefix, "embeddings.token_type_embeddings", size_of(p, "type_vocab_size", 2), width, false);
    for (size_t i = 0; i < size_of(p, "num_hidden_layers", 0); i++) {
        const char *layer = test_string("%sencoder.layer.%zu.", prefix, i);
        add_module(p, layer, "attention.self.query", width, width, true);
        add_module(p, layer, "attention.self.key", width, width, true);
        add_module(p, layer, "attention.self.value", width, width, true);
        add_module(p, layer, "attention.output.dense", width, width, true);
        add_module(p, layer, "attention.output.LayerNorm", 0, width, true);
        add_module(p, layer, "intermediate.dense", ffn, width, true);
        add_module(p, layer, "output.dense", width, ffn, true);
        add_module(p, layer, "output.LayerNorm", 0, width, true);
    }
    if (is(p, "Model") || is(p, "Sequence"))
        add_module(p, prefix, "pooler.dense", width, width, true);
    if (is(p, "Classification"))
        add_module(p, "", "classifier", labels(p), width, true);
    if (is(p, "MaskedLM")) {
        add_module(p, "cls.predictions.", "transform.dense", width, width, true);
        add_module(p, "cls.predictions.", "transform.LayerNorm", 0, width, true);
        add(p, "cls.predictions.bias", 0, size_of(p, "vocab_size", 0));
    }
}

static void plan_distilbert(plan *p)
{
    const char *prefix = is(p, "For") ? "distilbert." : "";
    size_t width = size_of(p, "dim", 0), ffn = size_of(p, "hidden_dim", 0);

    plan_embeddings(p, prefix, width);
    for (size_t i = 0; i < size_of(p, "n_layers", 0); i++) {
        const char *layer = test_string("%stransformer.layer.%zu.", prefix, i);
        add_module(p, layer, "attention.q_lin", width, width, true);
        add_module(p, layer, "attention.k_lin", width, width, true);
        add_module(p, layer, "attention.v_lin", width, width, true);
        add_module(p, layer, "attention.out_lin", width, width, true);
        add_module(p, layer, "sa_layer_norm", 0, width, true);
        add_module(p, layer, "ffn.lin1", ffn, width, true);
        add_module(p, layer, "ffn.lin2", width, ffn, true);
        add_module(p, layer, "output_layer_norm", 0, width, true);
    }
    if (is(p, "Sequence"))
        add_module(p, "", "pre_classifier", width, width, true);
    if (is(p, "Classification"))
        add_module(p, "", "classifier", labels(p), width, true);
    if (is(p, "MaskedLM")) {
        add_module(p, "", "vocab_transform", width, width, true);
        add_module(p, "", "vocab_layer_norm", 0, width, true);
        add(p, "vocab_projector.bias", 0, size_of(p, "vocab_size", 0));
    }
}

/* ---- Weights ---- */

/* The generator is seeded by the FNV-1a hash of the name. */
void tiny_uniform(float *values, size_t count, const char *name, uint64_t seed)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 0x100000001b3U;
    ridge_random random = {hash ^ seed};
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(ridge_random_next(&random) >> 48) / 32768 - 1;
}

/* A matrix roughly keeps its input's size. Queries and keys are larger, so that attention is sharp. */
static void fill(float *values, size_t count, const tensor *t, uint64_t seed)
{
    static const char *const sharp[] = {"q_proj", "k_proj", "query", "key", "q_lin", "k_lin"};
    float centre = !t->rows && strstr(t->name, "weight") ? 1 : 0, spread = 0.5F;
    if (t->rows && !strstr(t->name, "embed")) {
        double gain = 2;
        for (size_t i = 0; i < RIDGE_COUNT(sharp); i++)
            gain = strstr(t->name, sharp[i]) ? 3 : gain;
        spread = (float)(gain / sqrt((double)t->cols));
    }
    tiny_uniform(values, count, t->name, seed);
    for (size_t i = 0; i < count; i++)
        values[i] = centre + spread * values[i];
}

static void round_rows(float *values, const tensor *t, const ridge_format *format)
{
    void *row = test_malloc(format->row_bytes(t->cols));
    for (size_t i = 0; i < t->rows; i++) {
        format->quantize(row, values + i * t->cols, t->cols);
        format->dequantize(values + i * t->cols, row, t->cols);
    }
    test_free(row);
}

static size_t elements(const tensor *t)
{
    return ridge_max(t->rows, 1) * t->cols;
}

static void write_values(FILE *file, const tensor *t, const tiny_options *options)
{
    size_t count = elements(t), bytes = options->stored->row_bytes(count);
    float *values = test_malloc(count * sizeof *values);
    void *stored = test_malloc(bytes);
    fill(values, count, t, options->seed);
    if (options->rounded && !strstr(t->name, "position_") && !strstr(t->name, "token_type_"))
        round_rows(values, t, options->rounded);
    if (names_tensor(options->poison, t->name))
        values[count - 1] = NAN;
    options->stored->quantize(stored, values, count);
    assert_int_equal(fwrite(stored, 1, bytes, file), bytes);
    test_free(stored);
    test_free(values);
}

/* ---- Files ---- */

static const char *stored_name(const tensor *t, const tiny_options *options)
{
    const char *norm = strstr(t->name, "LayerNorm.");
    if (!options->old_names || !norm)
        return t->name;
    return test_string("%.*sLayerNorm.%s", (int)(norm - t->name), t->name,
                       strstr(norm, "bias") ? "beta" : "gamma");
}

/* Tensors are dealt to the shards in turn, so that Q, K and V come from different files. */
static void write_shard(json_t *weight_map, const char *folder, const plan *p, size_t shard)
{
    const tiny_options *options = p->options;
    const char *name = options->shards == 1
                           ? "model.safetensors"
                           : test_string("model-%05zu-of-%05zu.safetensors", shard + 1, options->shards);
    char dtype[8] = "";
    for (size_t i = 0; options->stored->name[i]; i++)
        dtype[i] = (char)toupper(options->stored->name[i]);

    json_t *header = json_pack("{s:{s:s}}", "__metadata__", "format", "pt");
    json_int_t offset = 0;
    for (size_t i = shard; i < p->count; i += options->shards) {
        const tensor *t = &p->tensors[i];
        json_int_t end = offset + (json_int_t)options->stored->row_bytes(elements(t));
        json_t *shape =
            t->rows ? json_pack("[i, i]", (int)t->rows, (int)t->cols) : json_pack("[i]", (int)t->cols);
        json_object_set_new(
            header, stored_name(t, options),
            json_pack("{s:s, s:o, s:[I, I]}", "dtype", dtype, "shape", shape, "data_offsets", offset, end));
        json_object_set_new(weight_map, stored_name(t, options), json_string(name));
        offset = end;
    }

    FILE *file = fopen(test_string("%s/%s", folder, name), "wb");
    if (!file)
        test_fail("cannot write %s in %s", name, folder);
    /* The header is not padded, so the data lies at any alignment. */
    uint64_t length = json_dumpb(header, NULL, 0, JSON_COMPACT);
    assert_int_equal(fwrite(&length, sizeof length, 1, file), 1);
    assert_int_equal(json_dumpf(header, file, JSON_COMPACT), 0);
    json_decref(header);
    for (size_t i = shard; i < p->count; i += options->shards)
        write_values(file, &p->tensors[i], options);
    assert_int_equal(fclose(file), 0);
}

const char *tiny_write(const tiny_options *options)
{
    tiny_options full = options ? *options : (tiny_options){0};
    full.stored = full.stored ? full.stored : &ridge_format_f32;
    full.shards = ridge_max(full.shards, 1);
    plan p = {.options = &full, .architecture = full.architecture ? full.architecture : "LlamaForCausalLM"};
    bool llama = is(&p, "Llama"), distilbert = is(&p, "DistilBert");

    p.config = json_pack("{s:[s]}", "architectures", p.architecture);
    merge(p.config, llama ? llama_config : distilbert ? distilbert_config : bert_config);
    if (is(&p, "Classification"))
        merge(p.config, is(&p, "Token") ? tagger_labels : classifier_labels);
    merge(p.config, full.config ? full.config : "{}");
    (llama ? plan_llama : distilbert ? plan_distilbert : plan_bert)(&p);

    const char *folder = test_folder();
    save_json(folder, "config.json", p.config);
    json_t *weight_map = json_object();
    for (size_t shard = 0; shard < full.shards; shard++)
        write_shard(weight_map, folder, &p, shard);
    if (full.shards > 1)
        save_json(folder, "model.safetensors.index.json",
                  json_pack("{s:{}, s:O}", "metadata", "weight_map", weight_map));
    json_decref(weight_map);
    (llama ? tiny_write_bpe : tiny_write_wordpiece)(folder);
    return folder;
}
