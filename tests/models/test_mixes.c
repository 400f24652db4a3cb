/* The format that each tensor gets, layers whose tensors differ in format, and rows that are only copied. */
#include "kernels/formats/int8.h"
#include "models/convert.h"
#include "models/plan.h"
#include "tests/models/reference.h"
#include "tests/models/tiny.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As tests/reference/mixes.py spells them. */
static char letter_of(const ridge_format *format)
{
    static const char *const names[] = {"q2_k", "q3_k", "q4_k", "q5_k",   "q6_k",   "q8_0",
                                        "q4_0", "q5_0", "q5_1", "iq4_nl", "iq4_xs", "f16"};
    for (size_t i = 0; i < RIDGE_COUNT(names); i++)
        if (strcmp(format->name, names[i]) == 0)
            return "234568abcnxh"[i];
    return '?';
}

/* What GGUF calls a piece of a layer. */
static const char *kind_of(const ridge_entry *entry, const ridge_piece *piece)
{
    static const char *const kinds[][3] = {
        {"qkv", "*.@(q_proj|query).weight", "attn_q"},
        {"qkv", "*.@(k_proj|key).weight", "attn_k"},
        {"qkv", "*.@(v_proj|value).weight", "attn_v"},
        {"qkv", "*", "attn_qkv"},
        {"attn_out", "*", "attn_output"},
        {"ffn_up", "*.gate_proj.weight", "ffn_gate"},
    };
    for (size_t i = 0; i < RIDGE_COUNT(kinds); i++)
        if (strcmp(entry->label, kinds[i][0]) == 0 && fnmatch(kinds[i][1], piece->name, FNM_EXTMATCH) == 0)
            return kinds[i][2];
    return entry->label;
}

/* A letter for each layer, or one if they all agree. */
static const char *spell(const ridge_manifest *manifest, const char *kind)
{
    const ridge_weights *w = &manifest->model->weights;
    if (strcmp(kind, "token_embd") == 0 || strcmp(kind, "output") == 0)
        return test_string("%c", letter_of(*kind == 't' ? w->tokens->format : w->head.format));
    char letters[128] = "";
    for (const ridge_entry *entry = manifest->entries; entry < manifest->entries + manifest->count; entry++)
        for (size_t i = 0; entry->matrix && i < entry->n_pieces; i++)
            if (strcmp(kind_of(entry, &entry->pieces[i]), kind) == 0)
                letters[strlen(letters)] = letter_of(entry->matrix->format);
    assert_int_equal(strlen(letters), manifest->source->config.info.layers);
    return test_string("%.*s", letters[strspn(letters, (char[]){*letters, 0})] ? 128 : 1, letters);
}

static void check_types(const ridge_ctx *ctx, const ridge_source *source, const char *name, json_t *types)
{
    ridge_recipe recipe;
    ridge_manifest manifest;
    assert_ok(ridge_recipe_parse(&recipe, name, &err));
    assert_ok(ridge_manifest_plan(&manifest, ctx, source, &recipe, &err));
    assert_true(json_object_size(types) > 0);
    for (void *at = json_object_iter(types); at; at = json_object_iter_next(types, at)) {
        const char *kind = json_object_iter_key(at),
                   *expected = json_string_value(json_object_iter_value(at));
        const char *got = spell(&manifest, kind);
        if (strcmp(got, expected) != 0)
            test_fail("%s of %s at %s is %s, not %s", kind, source->config.info.architecture, name, got,
                      expected);
    }
    ridge_manifest_release(&manifest);
}

static void every_tensor_gets_the_type_that_llama_quantize_gives_it(void **state)
{
    (void)state;
    json_t *cases = reference_load("mixes.json");
    ridge_ctx *ctx = rig_ctx((ridge_ctx_options){.dry_run = true});
    const char *path = test_string("%s/config.json", test_folder());
    for (size_t i = 0; i < json_array_size(cases); i++) {
        json_t *recipes = json_object_get(json_array_get(cases, i), "recipes");
        assert_int_equal(json_dump_file(json_object_get(json_array_get(cases, i), "config"), path, 0), 0);
        ridge_source *source;
        assert_ok(ridge_source_open(&source, test_string("shape:%s", path),
                                    &(ridge_source_options){.version = RIDGE_API_VERSION}, &err));
        for (void *at = json_object_iter(recipes); at; at = json_object_iter_next(recipes, at))
            check_types(ctx, source, json_object_iter_key(at), json_object_iter_value(at));
        ridge_source_free(source);
    }
    ridge_ctx_free(ctx);
    json_decref(cases);
}

static void parts_override_a_mix_and_fall_backs_are_told(void **state)
{
    (void)state;
    ridge_recipe recipe;
    assert_ok(ridge_recipe_parse(&recipe, "Q4_K_M+ffn=q8_0", &err));
    assert_string_equal(recipe.name, "q4_k_m+ffn=q8_0");
    assert_fails(ridge_recipe_parse(&recipe, "q4_0+ffn=q4_k_m", &err), RIDGE_INVALID, "q4_k_m is a mix");
    assert_fails(ridge_recipe_parse(&recipe, "q4_k_x", &err), RIDGE_INVALID, "the mixes are q2_k_s");

    rig r = rig_open(tiny_write(NULL), "q4_k_m+ffn=bf16", (ridge_ctx_options){.dry_run = true});
    const ridge_layer *layers = r.model->weights.layers;
    assert_int_equal(layers[0].qkv[0].rows, 128);
    assert_int_equal(layers[0].qkv[1].rows, 0);
    assert_int_equal(layers[1].qkv[0].rows, 96);
    assert_string_equal(layers[1].qkv[1].format->name, "q8_0");
    assert_string_equal(layers[1].ffn_down.format->name, "bf16");
    assert_string_equal(r.stats->notes[0], "qkv is in q5_0: its 64 columns are not a multiple of q4_k's 256");
    rig_close(&r);
}

/* Writes a bf16 checkpoint again, with the tensors that match a pattern widened to f32. */
static void widen(const char *folder, const char *pattern)
{
    rig r = rig_open(folder, "stored", (ridge_ctx_options){.dry_run = true});
    json_t *header = json_object();
    char *data;
    size_t size;
    FILE *stream = open_memstream(&data, &size);
    const ridge_tensor *tensor;
    for (size_t i = 0; (tensor = ridge_checkpoint_at(r.source->checkpoint, i)); i++) {
        const bool wide = fnmatch(pattern, tensor->name, FNM_EXTMATCH) == 0;
        const json_int_t begin = ftell(stream);
        const char *values = test_read(tensor->path, NULL) + tensor->offset;
        for (size_t at = 0; at < tensor->bytes; at += 2) {
            fwrite("\0", 1, wide ? 2 : 0, stream);
            fwrite(values + at, 1, 2, stream);
        }
        json_t *shape = json_array();
        for (size_t axis = 0; axis < tensor->rank; axis++)
            json_array_append_new(shape, json_integer((json_int_t)tensor->shape[axis]));
        json_object_set_new(header, tensor->name,
                            json_pack("{ss so s[II]}", "dtype", wide ? "F32" : "BF16", "shape", shape,
                                      "data_offsets", begin, (json_int_t)ftell(stream)));
    }
    fclose(stream);
    rig_close(&r);

    const uint64_t length = json_dumpb(header, NULL, 0, 0);
    stream = fopen(test_string("%s/model.safetensors", folder), "wbe");
    fwrite(&length, sizeof length, 1, stream);
    json_dumpf(header, stream, 0);
    fwrite(data, 1, size, stream);
    fclose(stream);
    free(data);
    json_decref(header);
}

static void check_apart(const char *pattern, size_t qkv_matrices, bool gates_apart)
{
    /* No piece is a whole number of panels. */
    const char *config =
        "{\"head_dim\": 12, \"intermediate_size\": 88, \"attention_bias\": true, \"mlp_bias\": true}";
    const char *folder = tiny_write(&(tiny_options){.config = config, .stored = &ridge_format_bf16});
    const ridge_ctx_options scalar = {.isa = RIDGE_ISA_SCALAR};
    rig whole = rig_open(folder, "stored", scalar);
    widen(folder, pattern);
    rig apart = rig_open(folder, "stored", scalar);
    const ridge_layer *last = &apart.model->weights.layers[1];
    assert_int_equal(1 + (last->qkv[1].rows > 0) + (last->qkv[2].rows > 0), qkv_matrices);
    assert_int_equal(last->ffn_up[1].rows > 0, gates_apart);
    assert_int_equal(apart.stats->parameters, whole.stats->parameters);

    const int32_t tokens[] = {5, 270, 33, 100, 7};
    float *expected = rig_run(&whole, tokens, 5), *got = rig_run(&apart, tokens, 5);
    for (size_t i = 0; i < 5 * (size_t)TINY_DECODER_VOCAB; i++)
        assert_near(got[i], expected[i], 1e-4);

    /* The last layer then makes keys and values before queries. */
    ridge_session *session = rig_session(&apart, (ridge_session_options){.context = 8});
    assert_ok(rig_forward(session, expected,
                          (ridge_sequence){.tokens = tokens, .n_tokens = 5, .n_outputs = 1}, &err));
    rig_assert_same(&apart, expected, got + 4 * (size_t)TINY_DECODER_VOCAB, 1, "with one output");
    ridge_session_free(session);
    free(got);
    free(expected);
    rig_close(&apart);
    rig_close(&whole);
}

static void matrices_apart_compute_what_one_does(void **state)
{
    (void)state;
    check_apart("*.v_proj.weight", 2, false);
    check_apart("*.@(k_proj|up_proj).weight", 3, true);
    check_apart("*.1.*.@(q_proj|gate_proj).weight", 2, true);
}

enum {
    COLS = 256
};

static void keep_row(void *user, size_t row, const void *stored)
{
    (void)row;
    const ridge_matrix *w = user;
    memcpy(w->data, stored, w->format->row_bytes(COLS));
}

/* Converts a file of one row to the format that it has. What comes out must be what went in. */
static ridge_status copy_row(const ridge_format *format, const char *row, ridge_error *err)
{
    const size_t bytes = format->row_bytes(COLS);
    const char *path = test_write(test_folder(), "row", row, bytes);
    const ridge_tensor tensor = {"w",
                                 path,
                                 .format = format,
                                 .rank = 2,
                                 .shape = {1, COLS},
                                 .fd = open(path, O_RDONLY | O_CLOEXEC),
                                 .bytes = bytes};
    char copy[4 * COLS];
    ridge_matrix w = {.format = format, .rows = 1, .cols = COLS, .data = copy};
    const ridge_entry entry = {&w, .pieces = {{.tensor = &tensor, .rows = 1}}, .n_pieces = 1, .rows = 1};
    const ridge_conversion conversion = {rig_ctx((ridge_ctx_options){0}), .entry = &entry,
                                         .piece = entry.pieces};
    ridge_status status = ridge_convert_rows(&conversion, 0, 1, keep_row, &w, err);
    ridge_ctx_free(conversion.ctx);
    close(tensor.fd);
    if (status == RIDGE_OK)
        assert_memory_equal(copy, row, bytes);
    return status;
}

static void stored_rows_are_checked_and_copied(void **state)
{
    (void)state;
    char row[4 * COLS];
    for (size_t i = 0; i < ridge_format_count(); i++) {
        const ridge_format *format = ridge_format_at(i);
        if (format->activations)
            continue;
        /* Every code is alike and none is the largest, as no quantizer would leave them. */
        memset(row, 0x21, sizeof row);
        assert_ok(copy_row(format, row, &err));
        memset(row, 0xFF, sizeof row);
        assert_fails(copy_row(format, row, &err), RIDGE_INVALID, "tensor w holds NaN");
    }

    char *last_block = row + sizeof(float) + COLS - RIDGE_BLOCK;
    memset(row, 50, sizeof row); /* a norm of 200 exactly */
    assert_ok(copy_row(&ridge_format_int8, row, &err));
    last_block[RIDGE_BLOCK - 1] = 51;
    assert_fails(copy_row(&ridge_format_int8, row, &err), RIDGE_INVALID, "beyond the bounds of int8");
    memset(last_block, 0, RIDGE_BLOCK);
    memset(last_block, 0x80, 1);
    assert_fails(copy_row(&ridge_format_int8, row, &err), RIDGE_INVALID, "beyond the bounds of int8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tensor_gets_the_type_that_llama_quantize_gives_it),
        cmocka_unit_test(parts_override_a_mix_and_fall_backs_are_told),
        cmocka_unit_test(matrices_apart_compute_what_one_does),
        cmocka_unit_test(stored_rows_are_checked_and_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
