/* The types that a GGUF tensor can have. */
#ifndef RIDGE_IO_GGUF_TYPES_H
#define RIDGE_IO_GGUF_TYPES_H

#include <stdint.h>

/* A type is runnable if there is a format of its name. */
typedef struct {
    uint32_t id;
    const char *name;
    uint32_t block, block_bytes;
} ridge_gguf_tensor_type;

/* NULL if there is none. Names match in any letter case. */
const ridge_gguf_tensor_type *ridge_gguf_tensor_type_of(uint32_t id);
const ridge_gguf_tensor_type *ridge_gguf_tensor_type_named(const char *name);

#endif
