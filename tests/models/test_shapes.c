/* shape: models, which have an architecture and seeded random weights. */
#include "models/io/sha256.h"
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

#include <math.h>
#include <stdlib.h>

#define LENGTH ((size_t)8)

static const ridge_ctx_options dry_run = {.dry_run = true};

/* Norms stay in f32. Everything else takes the format's bytes for each 32 weights. */
static void check_sizes(const char *name, uint64_t parameters, uint64_t norms, uint64_t kv_values)
{
    static const struct {
        const char *recipe;
        uint64_t block_bytes, kv_bytes;
    } formats[] = {{"f32", 128, 4}, {"bf16", 64, 2}, {"q8_0", 34, 2}, {"q4_0", 18, 2}};
    for (size_t i = 0; i < RIDGE_COUNT(formats); i++) {
        rig r = rig_open(name, formats[i].recipe, dry_run);
        assert_true(r.info->random_weights);
        assert_int_equal(r.info->context, 131072);
        assert_int_equal(r.stats->parameters, parameters);
        assert_int_equal(r.stats->weight_bytes,
                         (parameters - norms) / 32 * formats[i].block_bytes + norms * 4);
        assert_int_equal(r.stats->kv_bytes_per_token, kv_values * formats[i].kv_bytes);
        rig_close(&r);
    }
}

static void sizes_are_those_of_the_published_models(void **state)
{
    (void)state;
    check_sizes("shape:llama-3.2-1b", 1235814400, 33 * 2048, 16 * 2 * 8 * 64);
    check_sizes("shape:llama-3.1-8b", 8030261248, 65 * 4096, 32 * 2 * 8 * 128);
}

/* Tied embeddings count once. An encoder is bare, and XLM-R's published count includes a pooler. */
static void parameters_are_those_of_the_published_models(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint64_t parameters;
    } models[] = {
        {"llama-2-7b", 6738415616},
        {"llama-3.2-3b", 3212749824},
        {"mistral-7b", 7241732096},
        {"qwen2.5-0.5b", 494032768},
        {"qwen2.5-7b", 7615616512},
        {"qwen3-0.6b", 596049920},
        {"qwen3-8b", 8190735360},
        {"falcon-7b", 6921720704},
        {"gpt2", 124439808},
        {"xlm-roberta-base", 278043648 - 769 * 768},
        {"modernbert-base", 149014272},
        {"mmbert-small", 140493696},
        {"mmbert-base", 306939648},
    };
    for (size_t i = 0; i < RIDGE_COUNT(models); i++) {
        rig r = rig_open(test_string("shape:%s", models[i].name), "f32", dry_run);
        assert_int_equal(r.stats->parameters, models[i].parameters);
        rig_close(&r);
    }
}

static void every_listed_shape_loads(void **state)
{
    (void)state;
    size_t count = 0;
    for (; ridge_shape_name(count); count++) {
        rig r = rig_open(test_string("shape:%s", ridge_shape_name(count)), "q4_0", dry_run);
        assert_true(r.stats->parameters > 1000000);
        rig_close(&r);
    }
    assert_true(count >= 2);
}

/* A config with nothing beside it. Its vocabulary is large enough for threads to share the making of it. */
static const char *tiny_shape(const char *architecture)
{
    const char *full = tiny_write(&(tiny_options){.architecture = architecture});
    tiny_edit_config(full, "{\"vocab_size\": 5003}");
    const char *config = test_read(test_string("%s/config.json", full), NULL);
    return test_string("shape:%s", test_write_text(test_folder(), "config.json", config));
}

typedef struct {
    char hash[65], outputs[65];
} identity;

static identity identify(const char *name, const char *recipe, uint64_t seed, size_t threads)
{
    identity id;
    rig r = rig_open_seeded(name, recipe, (ridge_ctx_options){.threads = threads}, seed);
    int32_t *tokens = rig_tokens(&r, LENGTH, 1);
    float *out = rig_run(&r, tokens, LENGTH);
    size_t count = LENGTH * r.info->output_width;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(out[i], 2);
    /* Realistic magnitudes: subnormal or infinite values would change the speed. */
    assert_near(log10(sqrt(squares / (double)count)), 0, 2);
    ridge_sha256(id.outputs, out, count * sizeof *out);
    assert_ok(ridge_source_hash(id.hash, r.source, &err));
    free(out);
    free(tokens);
    rig_close(&r);
    return id;
}

static void weights_depend_on_the_seed_alone(void **state)
{
    const char *name = tiny_shape(*state), *recipes[] = {"f32", "q4_0"};
    for (size_t i = 0; i < RIDGE_COUNT(recipes); i++) {
        identity first = identify(name, recipes[i], 1, 1), reseeded = identify(name, recipes[i], 2, 1);
        assert_string_not_equal(reseeded.outputs, first.outputs);
        assert_string_not_equal(reseeded.hash, first.hash);
        for (size_t threads = 2; threads <= 3; threads++) {
            identity again = identify(name, recipes[i], 1, threads);
            assert_string_equal(again.outputs, first.outputs);
            assert_string_equal(again.hash, first.hash);
        }
    }
}

static void mistakes_are_named(void **state)
{
    (void)state;
    ridge_source *source;
    ridge_tokenizer *tokenizer;
    const ridge_source_options options = {.version = RIDGE_API_VERSION};
    const char *missing = test_string("%s/config.json", test_folder());
    assert_fails(ridge_source_open(&source, "shape:llama-9", &options, &err), RIDGE_NOT_FOUND, "llama-9");
    assert_fails(ridge_source_open(&source, "shape:", &options, &err), RIDGE_NOT_FOUND, "llama-3.2-1b");
    assert_fails(ridge_source_open(&source, test_string("shape:%s", missing), &options, &err),
                 RIDGE_NOT_FOUND, missing);
    assert_fails(ridge_tokenizer_open(&tokenizer, "shape:llama-3.2-1b", NULL, &err), RIDGE_INVALID,
                 "tokenizer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_those_of_the_published_models),
        cmocka_unit_test(parameters_are_those_of_the_published_models),
        cmocka_unit_test(every_listed_shape_loads),
        cmocka_unit_test_prestate(weights_depend_on_the_seed_alone, "LlamaForCausalLM"),
        cmocka_unit_test_prestate(weights_depend_on_the_seed_alone, "BertModel"),
        cmocka_unit_test(mistakes_are_named),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
