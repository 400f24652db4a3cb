#include "tests/gguf/files.h"

#include "models/gguf/write.h"

#include <stdlib.h>

static const char *notes = "";

static void keep_note(void *user, const char *message)
{
    (void)user;
    notes = test_string("%s%s\n", notes, message);
}

const char *files_notes(void)
{
    return notes;
}

static FILE *create(const char *path)
{
    FILE *stream = fopen(path, "wb");
    if (!stream)
        test_fail("cannot write %s", path);
    return stream;
}

const char *files_save(const char *model, const char *recipe)
{
    const char *path = test_string("%s/model.gguf", test_folder());
    const ridge_load_options options = {.version = RIDGE_API_VERSION,
                                        .progress = &(ridge_progress){.note = keep_note}};
    ridge_ctx *ctx = rig_ctx((ridge_ctx_options){.threads = 1});
    ridge_source *source;
    ridge_recipe parsed;
    ridge_gguf_written written;
    FILE *stream = create(path);
    notes = "";
    assert_ok(ridge_recipe_parse(&parsed, recipe, &err));
    assert_ok(ridge_source_open(&source, model, &(ridge_source_options){.version = RIDGE_API_VERSION}, &err));
    assert_ok(ridge_gguf_write(&written, stream, path, ctx, source, &parsed, &options, &err));
    assert_int_equal(fclose(stream), 0);
    ridge_source_free(source);
    ridge_ctx_free(ctx);
    return path;
}

void files_assert_same(const char *model, const char *recipe, const char *expected, const char *its_recipe)
{
    enum {
        TOKENS = 20
    };
    rig a = rig_open(model, recipe, (ridge_ctx_options){.threads = 1});
    rig b = rig_open(expected, its_recipe, (ridge_ctx_options){.threads = 1});
    assert_int_equal(a.info->kind, b.info->kind);
    assert_int_equal(a.info->output_width, b.info->output_width);
    assert_int_equal(a.info->context, b.info->context);
    assert_int_equal(a.info->random_weights, b.info->random_weights);
    assert_int_equal(a.info->n_eos, b.info->n_eos);
    assert_memory_equal(a.info->eos, b.info->eos, b.info->n_eos * sizeof *b.info->eos);
    for (size_t i = 0; b.info->labels && i < b.info->output_width; i++)
        assert_string_equal(a.info->labels[i], b.info->labels[i]);

    int32_t *tokens = rig_tokens(&b, TOKENS, 1);
    float *got = rig_run(&a, tokens, TOKENS), *wanted = rig_run(&b, tokens, TOKENS);
    rig_assert_same(&b, got, wanted, rig_outputs(&b, TOKENS), "from a GGUF file");
    free(wanted);
    free(got);
    free(tokens);
    rig_close(&b);
    rig_close(&a);
}

static bool is_dropped(const files_edit *edit, const char *name)
{
    return edit->drop && strncmp(name, edit->drop, strlen(edit->drop)) == 0;
}

static bool is_kept(const files_edit *edit, const ridge_gguf *gguf, size_t index)
{
    return index >= edit->first && (!edit->end || index < edit->end) &&
           !is_dropped(edit, ridge_gguf_tensor_at(gguf, index)->name);
}

/* Zeros, if tensor is NULL. */
static void write_data(FILE *stream, const ridge_tensor *tensor, size_t bytes)
{
    char *data = calloc(bytes + 1, 1);
    if (!data)
        test_fail("out of memory");
    if (tensor)
        assert_ok(ridge_tensor_read(data, tensor, 0, bytes, &err));
    fwrite(data, 1, bytes, stream);
    ridge_gguf_write_padding(stream, bytes);
    free(data);
}

const char *files_copy(const char *to, const char *from, files_edit edit)
{
    ridge_gguf *gguf;
    ridge_gguf_header *header = &edit.keys;
    assert_ok(ridge_gguf_open(&gguf, from, &err));
    for (size_t i = 0; !edit.only_new_keys && ridge_gguf_value_at(gguf, i); i++)
        if (!is_dropped(&edit, ridge_gguf_value_at(gguf, i)->key))
            ridge_gguf_put_value(header, ridge_gguf_value_at(gguf, i));
    if (edit.tensor.name)
        ridge_gguf_put_tensor(header, edit.tensor.name, ridge_gguf_tensor_type_named(edit.tensor.type),
                              edit.tensor.rows, edit.tensor.cols);
    const size_t added_bytes = header->data_bytes;
    for (size_t i = 0; ridge_gguf_tensor_at(gguf, i); i++) {
        const ridge_tensor *tensor = ridge_gguf_tensor_at(gguf, i);
        if (is_kept(&edit, gguf, i))
            ridge_gguf_put_tensor(header, tensor->name, ridge_gguf_tensor_type_named(tensor->dtype),
                                  tensor->rank == 2 ? tensor->shape[0] : 0, tensor->shape[tensor->rank - 1]);
    }

    to = to ? to : test_string("%s/edited.gguf", test_folder());
    FILE *stream = create(to);
    assert_ok(ridge_gguf_write_header(stream, header, &err));
    write_data(stream, NULL, added_bytes);
    for (size_t i = 0; ridge_gguf_tensor_at(gguf, i); i++)
        if (is_kept(&edit, gguf, i))
            write_data(stream, ridge_gguf_tensor_at(gguf, i), ridge_gguf_tensor_at(gguf, i)->bytes);
    assert_int_equal(fclose(stream), 0);
    ridge_gguf_header_release(header);
    ridge_gguf_free(gguf);
    return to;
}
