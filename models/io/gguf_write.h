/* Building the header of a GGUF file, version 3. */
#ifndef RIDGE_IO_GGUF_WRITE_H
#define RIDGE_IO_GGUF_WRITE_H

#include "models/io/gguf.h"
#include "models/io/gguf_types.h"

#include <stdio.h>

typedef struct {
    char *data;
    size_t size, capacity;
} ridge_gguf_bytes;

/* Start with a zeroed one. Everything is copied in. Running out of memory is remembered and reported by
 * ridge_gguf_write_header(), so the calls between need no checks. Each key must be put once. */
typedef struct {
    ridge_gguf_bytes keys, tensors;
    uint64_t n_keys, n_tensors, data_bytes;
    ridge_gguf_type item_type; /* of the last array, whose count is at count_offset in keys */
    size_t count_offset;
    bool failed;
} ridge_gguf_header;

void ridge_gguf_header_release(ridge_gguf_header *header);

/* One item of a type of fixed size. */
void ridge_gguf_put(ridge_gguf_header *header, const char *key, ridge_gguf_type type, const void *item);

void ridge_gguf_put_u32(ridge_gguf_header *header, const char *key, uint32_t number);
void ridge_gguf_put_f32(ridge_gguf_header *header, const char *key, float number);
void ridge_gguf_put_bool(ridge_gguf_header *header, const char *key, bool flag);
void ridge_gguf_put_string(ridge_gguf_header *header, const char *key, const char *text);
void ridge_gguf_put_bytes(ridge_gguf_header *header, const char *key, const char *data, size_t size);

/* A key of another file, as it stands. */
void ridge_gguf_put_value(ridge_gguf_header *header, const ridge_gguf_value *value);

/* Starts an empty array. Push its items before putting another key. */
void ridge_gguf_put_array(ridge_gguf_header *header, const char *key, ridge_gguf_type item_type);
void ridge_gguf_push(ridge_gguf_header *header, const void *item);
void ridge_gguf_push_string(ridge_gguf_header *header, const char *data, size_t size);

/* rows is 0 for a vector of cols items. The tensors' data follows the header, in the order of these calls,
 * each padded by ridge_gguf_write_padding(). */
void ridge_gguf_put_tensor(ridge_gguf_header *header, const char *name, const ridge_gguf_tensor_type *type,
                           size_t rows, size_t cols);

/* A write that fails shows in ferror(). */
ridge_status ridge_gguf_write_header(FILE *stream, const ridge_gguf_header *header, ridge_error *err);
void ridge_gguf_write_padding(FILE *stream, uint64_t bytes_written);

#endif
