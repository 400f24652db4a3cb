/* What a source says about its checkpoint. */
#include "models/io/sha256.h"
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

static rig open_tiny(const char *architecture, const char *config)
{
    return rig_open(tiny_write(&(tiny_options){.architecture = architecture, .config = config}), "f32",
                    (ridge_ctx_options){0});
}

static void a_decoder_has_the_sizes_of_its_config(void **state)
{
    (void)state;
    rig r = open_tiny(NULL, "{\"num_attention_heads\": 6, \"num_key_value_heads\": 3, \"hidden_size\": 192,"
                            " \"head_dim\": 16, \"eos_token_id\": [7, 274]}");
    const ridge_model_info *info = ridge_source_info(r.source);
    const size_t got[] = {info->layers,   info->width, info->ffn_width, info->heads,        info->kv_heads,
                          info->head_dim, info->vocab, info->context,   info->output_width, info->n_eos};
    const size_t expected[] = {2, 192, 96, 6, 3, 16, TINY_DECODER_VOCAB, 2048, TINY_DECODER_VOCAB, 2};
    for (size_t i = 0; i < RIDGE_COUNT(got); i++)
        assert_int_equal(got[i], expected[i]);
    assert_string_equal(info->architecture, "llama");
    assert_int_equal(info->kind, RIDGE_MODEL_DECODER);
    assert_false(info->random_weights);
    assert_int_equal(info->eos[0], 7);
    assert_int_equal(info->eos[1], 274);
    rig_close(&r);
}

static void the_generation_config_adds_to_eos(void **state)
{
    (void)state;
    const char *folder = tiny_write(NULL);
    test_write_text(folder, "generation_config.json", "{\"eos_token_id\": [274, 10]}");
    rig r = rig_open(folder, "f32", (ridge_ctx_options){0});
    assert_int_equal(r.info->n_eos, 2);
    assert_memory_equal(r.info->eos, ((int32_t[]){274, 10}), 2 * sizeof(int32_t));
    rig_close(&r);
}

static void the_architecture_gives_the_kind(void **state)
{
    (void)state;
    static const struct {
        const char *suffix;
        ridge_model_kind kind;
        size_t output_width;
    } heads[] = {
        {"Model", RIDGE_MODEL_ENCODER, 64},
        {"ForMaskedLM", RIDGE_MODEL_ENCODER, 64},
        {"ForSequenceClassification", RIDGE_MODEL_CLASSIFIER, 2},
        {"ForTokenClassification", RIDGE_MODEL_TAGGER, 5},
    };
    for (size_t i = 0; i < 2 * RIDGE_COUNT(heads); i++) {
        rig r = open_tiny(test_string("%s%s", i % 2 ? "DistilBert" : "Bert", heads[i / 2].suffix), NULL);
        assert_int_equal(r.info->kind, heads[i / 2].kind);
        assert_int_equal(r.info->output_width, heads[i / 2].output_width);
        assert_int_equal(r.info->context, 512);
        assert_int_equal(r.stats->kv_bytes_per_token, 0);
        assert_false(r.info->multi_label || r.info->regression);
        rig_close(&r);
    }
}

static void labels_follow_their_ids(void **state)
{
    (void)state;
    const char *classifier = "BertForSequenceClassification";
    rig r = open_tiny(classifier, "{\"id2label\": {\"2\": \"c\", \"0\": \"a\", \"1\": \"b\"}}");
    assert_int_equal(r.info->output_width, 3);
    for (int i = 0; i < 3; i++)
        assert_string_equal(r.info->labels[i], test_string("%c", 'a' + i));
    rig_close(&r);

    /* Transformers leaves its default labels out of the config. */
    r = open_tiny(classifier, "{\"id2label\": null}");
    assert_int_equal(r.info->output_width, 2);
    assert_string_equal(r.info->labels[1], "LABEL_1");
    rig_close(&r);
}

static void the_problem_type_is_kept(void **state)
{
    (void)state;
    const char *classifier = "DistilBertForSequenceClassification";
    rig r = open_tiny(classifier, "{\"problem_type\": \"multi_label_classification\"}");
    assert_true(r.info->multi_label && !r.info->regression);
    rig_close(&r);
    r = open_tiny(classifier, "{\"problem_type\": \"regression\", \"id2label\": {\"0\": \"score\"}}");
    assert_true(r.info->regression && !r.info->multi_label);
    rig_close(&r);
}

static size_t window_of(const char *sliding_window)
{
    const char *config = test_string(
        "{\"model_type\": \"mistral\", \"vocab_size\": 8, \"hidden_size\": 32, \"intermediate_size\": 32,"
        " \"num_hidden_layers\": 1, \"num_attention_heads\": 1, \"max_position_embeddings\": 9000%s}",
        sliding_window);
    const char *path = test_write_text(test_folder(), "config.json", config);
    rig r = rig_open(test_string("shape:%s", path), "f32", (ridge_ctx_options){.dry_run = true});
    size_t window = ridge_model_window(r.model, 0);
    rig_close(&r);
    return window;
}

static void a_null_window_is_none_but_a_missing_one_is_the_default(void **state)
{
    (void)state;
    assert_int_equal(window_of(", \"sliding_window\": 7"), 7);
    assert_int_equal(window_of(", \"sliding_window\": null"), 9000);
    assert_int_equal(window_of(""), 4096);
}

static void robertas_context_leaves_out_the_positions_that_it_skips(void **state)
{
    (void)state;
    rig r = open_tiny("RobertaModel", "{\"max_position_embeddings\": 514}");
    assert_int_equal(r.info->context, 512);
    rig_close(&r);
}

static void the_hash_is_that_of_the_weight_file(void **state)
{
    (void)state;
    const char *folder = tiny_write(NULL);
    rig r = rig_open(folder, "f32", (ridge_ctx_options){0});
    char got[65], expected[65];
    assert_ok(ridge_source_hash(got, r.source, &err));
    assert_ok(ridge_sha256_file(expected, test_string("%s/model.safetensors", folder), &err));
    assert_string_equal(got, expected);
    rig_close(&r);
}

static void any_architecture_has_a_tokenizer(void **state)
{
    (void)state;
    const char *architectures[] = {"LlamaForCausalLM", "BertModel"};
    const size_t sizes[] = {TINY_DECODER_VOCAB, TINY_ENCODER_VOCAB};
    for (size_t i = 0; i < RIDGE_COUNT(sizes); i++) {
        const char *folder = tiny_write(&(tiny_options){.architecture = architectures[i]});
        tiny_edit_config(folder, "{\"model_type\": \"any_architecture\"}");
        ridge_tokenizer *tokenizer;
        assert_ok(ridge_tokenizer_open(&tokenizer, folder, NULL, &err));
        assert_int_equal(ridge_tokenizer_size(tokenizer), sizes[i]);
        ridge_tokenizer_free(tokenizer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decoder_has_the_sizes_of_its_config),
        cmocka_unit_test(the_generation_config_adds_to_eos),
        cmocka_unit_test(the_architecture_gives_the_kind),
        cmocka_unit_test(labels_follow_their_ids),
        cmocka_unit_test(the_problem_type_is_kept),
        cmocka_unit_test(a_null_window_is_none_but_a_missing_one_is_the_default),
        cmocka_unit_test(robertas_context_leaves_out_the_positions_that_it_skips),
        cmocka_unit_test(the_hash_is_that_of_the_weight_file),
        cmocka_unit_test(any_architecture_has_a_tokenizer),
    };
    return test_exit_status(cmocka_run_group_tests(tests, NULL, NULL));
}
