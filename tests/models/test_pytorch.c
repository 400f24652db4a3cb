/* Files that torch.save() wrote, put together again from tests/reference/pytorch.json; and damaged ones. */
#include "models/io/pickle.h"
#include "models/io/sha256.h"
#include "models/piece.h"
#include "tests/models/reference.h"
#include "tests/models/tiny.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BIN "pytorch_model.bin"

typedef struct {
    char *data;
    size_t size;
} bytes;

static json_t *cases;
static ridge_repo *repo;
static ridge_checkpoint *checkpoint;
static bytes file;

static void close_folder(void)
{
    ridge_checkpoint_free(checkpoint);
    ridge_repo_free(repo);
    checkpoint = NULL;
    repo = NULL;
}

static ridge_status open_folder(const char *folder, ridge_error *err)
{
    close_folder();
    RIDGE_TRY(ridge_repo_open(&repo, folder, NULL, err));
    return ridge_checkpoint_open(&checkpoint, repo, err);
}

static ridge_status open_bytes(const char *folder, size_t size, ridge_error *err)
{
    unlink(test_string("%s/" BIN, folder));
    test_write(folder, BIN, file.data, size);
    return open_folder(folder, err);
}

static void put_hex(FILE *stream, const char *hex)
{
    for (; *hex; hex += 2)
        fputc((int)strtol((char[]){hex[0], hex[1], 0}, NULL, 16), stream);
}

/* A tensor of the open checkpoint, row by row or column by column. The caller frees it. */
static char *read_tensor(const char *name, bool transposed)
{
    const ridge_tensor *tensor = ridge_checkpoint_find(checkpoint, name);
    assert_non_null(tensor);
    char *data = malloc(tensor->bytes);
    if (tensor->rank == 1 || !tensor->format) {
        assert_ok(ridge_tensor_read(data, tensor, 0, tensor->bytes, &err));
        return data;
    }
    ridge_piece piece = {.tensor = tensor, .rows = tensor->shape[transposed], .order.transposed = transposed};
    ridge_piece_reader reader;
    assert_ok(ridge_piece_open(&reader, &piece, 0, piece.rows, &err));
    assert_ok(ridge_piece_read(data, &reader, 0, piece.rows, &err));
    ridge_piece_close(&reader);
    return data;
}

static void put_hole(FILE *stream, const json_t *hole)
{
    const size_t size = (size_t)reference_number(hole, "bytes");
    const char *name = reference_string(hole, "tensor");
    for (size_t i = 0; !name && i < size; i++)
        fputc((int)((size_t)reference_number(hole, "step") * i % 251), stream);
    if (name) {
        char *data = read_tensor(name, json_is_true(json_object_get(hole, "t")));
        fwrite(data, 1, size, stream);
        free(data);
    }
}

/* Sets file to the very bytes that torch wrote, and returns their case. */
static const json_t *rebuild(const char *name)
{
    const json_t *item = NULL;
    for (size_t i = 0; !item || strcmp(reference_string(item, "name"), name) != 0; i++)
        assert_non_null(item = json_array_get(cases, i));
    free(file.data);
    FILE *stream = open_memstream(&file.data, &file.size);
    const json_t *parts = json_object_get(item, "parts");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (json_is_string(part))
            put_hex(stream, json_string_value(part));
        else
            put_hole(stream, part);
    }
    fclose(stream);
    char digest[65];
    ridge_sha256(digest, file.data, file.size);
    assert_string_equal(digest, reference_string(item, "sha256"));
    return item;
}

static void replace(const char *old, const char *with, size_t size)
{
    char *at = memmem(file.data, file.size, old, size);
    assert_non_null(at);
    memcpy(at, with, size);
}

static void check_tensors(json_t *expected)
{
    assert_int_equal(json_object_size(expected), 6);
    for (void *at = json_object_iter(expected); at; at = json_object_iter_next(expected, at)) {
        char *data = read_tensor(json_object_iter_key(at), false), hex[256] = "";
        const ridge_tensor *tensor = ridge_checkpoint_find(checkpoint, json_object_iter_key(at));
        const json_t *shape = json_object_get(json_object_iter_value(at), "shape");
        assert_int_equal(tensor->rank, json_array_size(shape));
        for (size_t i = 0; i < tensor->rank; i++)
            assert_int_equal(tensor->shape[i], json_integer_value(json_array_get(shape, i)));
        for (size_t i = 0; i < tensor->bytes; i++)
            snprintf(hex + 2 * i, 3, "%02x", (unsigned char)data[i]);
        assert_string_equal(hex, reference_string(json_object_iter_value(at), "hex"));
        free(data);
    }
}

static void every_form_gives_torchs_values(void **state)
{
    (void)state;
    static const char *const forms[] = {"zip", "zip, protocol 4", "legacy"};
    for (size_t i = 0; i < RIDGE_COUNT(forms); i++) {
        json_t *expected = json_object_get(rebuild(forms[i]), "tensors");
        assert_ok(open_bytes(test_folder(), file.size, &err));
        check_tensors(expected);
        assert_ptr_equal(ridge_checkpoint_find(checkpoint, "half")->format, &ridge_format_f16);
        assert_ptr_equal(ridge_checkpoint_find(checkpoint, "brain")->format, &ridge_format_bf16);
        assert_null(ridge_checkpoint_find(checkpoint, "ids")->format);
        assert_null(ridge_checkpoint_find(checkpoint, "steps"));
        float first;
        assert_fails(ridge_tensor_read(&first, ridge_checkpoint_find(checkpoint, "scattered"), 0, 4, &err),
                     RIDGE_UNSUPPORTED, "scattered is a strided");
    }
}

static void a_sharded_model_gives_the_logits_of_its_safetensors(void **state)
{
    (void)state;
    const char *folder = tiny_write(&(tiny_options){"GPT2LMHeadModel", .config = "{\"n_layer\": 1}"});
    assert_ok(open_folder(folder, &err));
    rebuild("gpt2");
    test_write(folder, "model.bin", file.data, file.size);
    json_t *expected = json_object_get(rebuild("zip"), "tensors");
    test_write(folder, "views.bin", file.data, file.size);
    test_write_text(folder, BIN ".index.json",
                    "{\"weight_map\": {\"lm_head.weight\": \"model.bin\", \"whole\": \"views.bin\"}}");
    assert_ok(open_folder(folder, &err));
    assert_null(ridge_checkpoint_find(checkpoint, "whole")); /* safetensors come first */

    const int32_t tokens[] = {5, 270, 33, 100};
    rig plain = rig_open(folder, "f32", (ridge_ctx_options){0});
    assert_int_equal(unlink(test_string("%s/model.safetensors", folder)), 0);
    assert_ok(open_folder(folder, &err));
    check_tensors(expected);
    rig pickled = rig_open(folder, "f32", (ridge_ctx_options){.threads = 2});
    float *wanted = rig_run(&plain, tokens, 4), *got = rig_run(&pickled, tokens, 4);
    rig_assert_same(&pickled, got, wanted, 4, "from a pickle");
    free(got);
    free(wanted);
    rig_close(&pickled);
    rig_close(&plain);
}

static void what_is_no_state_dict_is_refused(void **state)
{
    (void)state;
    const char *folder = test_folder();
    rebuild("module");
    assert_fails(open_bytes(folder, file.size, &err), RIDGE_UNSUPPORTED, "torch.nn.modules.linear.Identity");
    rebuild("nested");
    assert_fails(open_bytes(folder, file.size, &err), RIDGE_INVALID, "no tensors by name at its top level");
    test_write_text(folder, BIN, "version https://git-lfs.github.com/spec/v1\n");
    assert_fails(open_folder(folder, &err), RIDGE_INVALID, "git lfs pull");
}

static void changed_files_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const struct {
        const char *form, *old, *with;
        ridge_status status;
        const char *words;
    } changes[] = {
        {"zip", "collections\nOrderedDict", "statistics\ncorrelation.", RIDGE_UNSUPPORTED,
         "statistics.correlation"},
        {"zip", "little", "big   ", RIDGE_UNSUPPORTED, "big-endian"},
        {"zip", "QK\6K\2K\6", "QK\15K\2K\6", RIDGE_INVALID, "slice lies outside its storage"},
        {"zip", "K\30t", "K\31t", RIDGE_INVALID, "two types or sizes"},
        {"zip", "K\17t", "K\20t", RIDGE_INVALID, "not of the size that is stated"},
        {"legacy", "K\17Nt", "K\16Nt", RIDGE_INVALID, "not of the size that is stated"},
        {"legacy", "endianq\2\x88", "endianq\2\x89", RIDGE_UNSUPPORTED, "big-endian"},
    };
    const char *folder = test_folder();
    for (size_t i = 0; i < RIDGE_COUNT(changes); i++) {
        rebuild(changes[i].form);
        replace(changes[i].old, changes[i].with, strlen(changes[i].old));
        assert_fails(open_bytes(folder, file.size, &err), changes[i].status, changes[i].words);
    }
}

static void no_damage_gives_a_tensor_outside_the_file(void **state)
{
    (void)state;
    const char *folder = test_folder();
    for (size_t form = 0; form < 2; form++) {
        rebuild(form ? "zip" : "legacy");
        for (size_t size = 0; size < file.size; size += 41)
            assert_fails(open_bytes(folder, size, &err), RIDGE_INVALID, BIN);
        for (size_t at = 0; at < file.size; at += 7) {
            const char kept = file.data[at];
            file.data[at] = (char)(kept ^ (1 << at % 8));
            ridge_error err;
            if (open_bytes(folder, file.size, &err) != RIDGE_OK)
                assert_non_null(strstr(err.message, BIN));
            for (size_t i = 0; checkpoint && ridge_checkpoint_at(checkpoint, i); i++) {
                const ridge_tensor *tensor = ridge_checkpoint_at(checkpoint, i);
                assert_true(tensor->arrangement == RIDGE_SCATTERED ||
                            tensor->offset + tensor->bytes <= file.size);
            }
            file.data[at] = kept;
        }
    }
}

static ridge_status unpickle(ridge_pickle *pickle, const char *text, ridge_error *err)
{
    ridge_pickle_release(pickle);
    FILE *stream = fmemopen((char *)text, strlen(text), "rb");
    ridge_status status = ridge_pickle_read(pickle, stream, "p", err);
    fclose(stream);
    return status;
}

static void pickles_by_hand(void **state)
{
    (void)state;
    ridge_pickle p = {0};
    /* OrderedDict([["key", -2]]), in the opcodes of Python 2. */
    assert_ok(unpickle(&p,
                       "\x80\2ccollections\nOrderedDict\nq\1]](U\3keyJ\xfe\xff\xff\xff"
                       "ea\x85R.",
                       &err));
    assert_int_equal(p.root->kind, RIDGE_PICKLE_DICT);
    assert_string_equal(p.root->items[0]->text, "key");
    assert_int_equal(p.root->items[1]->integer, -2);

    assert_ok(unpickle(&p, "]q\1h\1a.", &err)); /* a list that holds itself */
    assert_ptr_equal(p.root->items[0], p.root);
    assert_fails(unpickle(&p, "\x8c\4math\x8c\4sqrt\x93.", &err), RIDGE_UNSUPPORTED, "refers to math.sqrt");
    assert_fails(unpickle(&p, "(imath\nsqrt\n.", &err), RIDGE_UNSUPPORTED, "opcode 0x69");
    assert_fails(unpickle(&p, "ctorch\nFloatStorage\n)R.", &err), RIDGE_INVALID, "rebuilds no tensor");
    assert_fails(unpickle(&p, "(.", &err), RIDGE_INVALID, "lacks an operand");
    assert_fails(unpickle(&p, "Nt.", &err), RIDGE_INVALID, "lacks its mark");
    assert_fails(unpickle(&p, "h\1.", &err), RIDGE_INVALID, "never gave");
    assert_fails(unpickle(&p, "Nr\xff\xff\xff\xff.", &err), RIDGE_UNSUPPORTED, "too large");
    ridge_pickle_release(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_torchs_values),
        cmocka_unit_test(a_sharded_model_gives_the_logits_of_its_safetensors),
        cmocka_unit_test(what_is_no_state_dict_is_refused),
        cmocka_unit_test(changed_files_are_refused_with_the_cause),
        cmocka_unit_test(no_damage_gives_a_tensor_outside_the_file),
        cmocka_unit_test(pickles_by_hand),
    };
    cases = reference_load("pytorch.json");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    close_folder();
    free(file.data);
    json_decref(cases);
    return failures;
}
