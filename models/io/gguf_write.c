#include "models/io/gguf_write.h"

#include "kernels/core/common.h"

#include <stdlib.h>

static void append(ridge_gguf_header *header, ridge_gguf_bytes *to, const void *data, size_t size)
{
    if (header->failed || size == 0)
        return;
    if (size > to->capacity - to->size) {
        size_t capacity = 2 * (to->size + size);
        char *grown = realloc(to->data, capacity);
        if (!grown) {
            header->failed = true;
            return;
        }
        to->data = grown;
        to->capacity = capacity;
    }
    memcpy(to->data + to->size, data, size);
    to->size += size;
}

static void append_string(ridge_gguf_header *header, ridge_gguf_bytes *to, const char *data, uint64_t size)
{
    append(header, to, &size, sizeof size);
    append(header, to, data, size);
}

static void start_key(ridge_gguf_header *header, const char *key, uint32_t type)
{
    append_string(header, &header->keys, key, strlen(key));
    append(header, &header->keys, &type, sizeof type);
    header->n_keys++;
}

static void count_items(ridge_gguf_header *header, uint64_t more)
{
    if (header->failed)
        return;
    uint64_t count;
    memcpy(&count, header->keys.data + header->count_offset, sizeof count);
    count += more;
    memcpy(header->keys.data + header->count_offset, &count, sizeof count);
}

void ridge_gguf_header_release(ridge_gguf_header *header)
{
    free(header->keys.data);
    free(header->tensors.data);
    *header = (ridge_gguf_header){0};
}

void ridge_gguf_put(ridge_gguf_header *header, const char *key, ridge_gguf_type type, const void *item)
{
    start_key(header, key, type);
    append(header, &header->keys, item, ridge_gguf_type_size(type));
}

void ridge_gguf_put_u32(ridge_gguf_header *header, const char *key, uint32_t number)
{
    ridge_gguf_put(header, key, RIDGE_GGUF_U32, &number);
}

void ridge_gguf_put_f32(ridge_gguf_header *header, const char *key, float number)
{
    ridge_gguf_put(header, key, RIDGE_GGUF_F32, &number);
}

void ridge_gguf_put_bool(ridge_gguf_header *header, const char *key, bool flag)
{
    ridge_gguf_put(header, key, RIDGE_GGUF_BOOL, &(uint8_t){flag});
}

void ridge_gguf_put_string(ridge_gguf_header *header, const char *key, const char *text)
{
    ridge_gguf_put_bytes(header, key, text, strlen(text));
}

void ridge_gguf_put_bytes(ridge_gguf_header *header, const char *key, const char *data, size_t size)
{
    start_key(header, key, RIDGE_GGUF_STRING);
    append_string(header, &header->keys, data, size);
}

void ridge_gguf_put_value(ridge_gguf_header *header, const ridge_gguf_value *value)
{
    if (value->array) {
        ridge_gguf_put_array(header, value->key, value->type);
        count_items(header, value->count);
    } else {
        start_key(header, value->key, value->type);
    }
    append(header, &header->keys, value->data, value->bytes);
}

void ridge_gguf_put_array(ridge_gguf_header *header, const char *key, ridge_gguf_type item_type)
{
    start_key(header, key, RIDGE_GGUF_ARRAY);
    append(header, &header->keys, &(uint32_t){item_type}, sizeof(uint32_t));
    header->item_type = item_type;
    header->count_offset = header->keys.size;
    append(header, &header->keys, &(uint64_t){0}, sizeof(uint64_t));
}

void ridge_gguf_push(ridge_gguf_header *header, const void *item)
{
    append(header, &header->keys, item, ridge_gguf_type_size(header->item_type));
    count_items(header, 1);
}

void ridge_gguf_push_string(ridge_gguf_header *header, const char *data, size_t size)
{
    append_string(header, &header->keys, data, size);
    count_items(header, 1);
}

void ridge_gguf_put_tensor(ridge_gguf_header *header, const char *name, const ridge_gguf_tensor_type *type,
                           size_t rows, size_t cols)
{
    uint32_t rank = rows ? 2 : 1;
    uint64_t sizes[] = {cols, rows};
    append_string(header, &header->tensors, name, strlen(name));
    append(header, &header->tensors, &rank, sizeof rank);
    append(header, &header->tensors, sizes, rank * sizeof *sizes);
    append(header, &header->tensors, &type->id, sizeof type->id);
    append(header, &header->tensors, &header->data_bytes, sizeof header->data_bytes);
    header->n_tensors++;
    header->data_bytes +=
        ridge_round_up(ridge_max(rows, 1) * (cols / type->block) * type->block_bytes, RIDGE_GGUF_ALIGNMENT);
}

ridge_status ridge_gguf_write_header(FILE *stream, const ridge_gguf_header *header, ridge_error *err)
{
    if (header->failed)
        return ridge_out_of_memory(err);
    const struct {
        char magic[4];
        uint32_t version;
        uint64_t n_tensors, n_keys;
    } start = {{'G', 'G', 'U', 'F'}, 3, header->n_tensors, header->n_keys};
    fwrite(&start, sizeof start, 1, stream);
    if (header->n_keys)
        fwrite(header->keys.data, 1, header->keys.size, stream);
    if (header->n_tensors)
        fwrite(header->tensors.data, 1, header->tensors.size, stream);
    ridge_gguf_write_padding(stream, sizeof start + header->keys.size + header->tensors.size);
    return RIDGE_OK;
}

void ridge_gguf_write_padding(FILE *stream, uint64_t bytes_written)
{
    static const char zeros[RIDGE_GGUF_ALIGNMENT];
    fwrite(zeros, 1, ridge_round_up(bytes_written, sizeof zeros) - bytes_written, stream);
}
