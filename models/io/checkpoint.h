/* A model's tensors by name, from safetensors, PyTorch or GGUF files, whole or in shards. */
#ifndef RIDGE_IO_CHECKPOINT_H
#define RIDGE_IO_CHECKPOINT_H

#include "models/io/hub.h"

#include <ridge/format.h>

#define RIDGE_MAX_RANK 8

/* Only PyTorch has any but the first. */
typedef enum {
    RIDGE_BY_ROWS,
    RIDGE_BY_COLUMNS, /* a matrix whose bytes are those of its transpose */
    RIDGE_SCATTERED,  /* any other view, which cannot be read */
} ridge_arrangement;

typedef struct {
    const char *name;
    const char *path;           /* of its file, for messages */
    const char *dtype;          /* as the file spells it */
    const ridge_format *format; /* NULL for a type that is no weight format, such as I64 */
    size_t rank, shape[RIDGE_MAX_RANK];
    ridge_arrangement arrangement;
    int fd;
    uint64_t offset, bytes; /* checked to lie inside the file, and to match the shape */
} ridge_tensor;

typedef struct ridge_checkpoint ridge_checkpoint;

/* Fetches the repo's weight files, and checks their headers against their sizes. The repo must outlive
 * the checkpoint. */
ridge_status ridge_checkpoint_open(ridge_checkpoint **out, ridge_repo *repo, ridge_error *err);
void ridge_checkpoint_free(ridge_checkpoint *checkpoint);

/* The same for the repo's GGUF file, which is open already, and any further parts of it. */
struct ridge_gguf;
ridge_status ridge_checkpoint_open_gguf(ridge_checkpoint **out, ridge_repo *repo,
                                        const struct ridge_gguf *first, ridge_error *err);

/* In the order of their names; NULL past the last. */
const ridge_tensor *ridge_checkpoint_at(const ridge_checkpoint *checkpoint, size_t index);

/* NULL if there is no such tensor. */
const ridge_tensor *ridge_checkpoint_find(const ridge_checkpoint *checkpoint, const char *name);

/* The SHA-256 of the one file, or of the shards' hex digests joined in the order of their names. */
ridge_status ridge_checkpoint_hash(char hex[65], const ridge_checkpoint *checkpoint, ridge_error *err);

/* Copies bytes from an offset within the tensor. Nothing is mapped, so the source never counts as resident.
 * Threads may read at once. */
ridge_status ridge_tensor_read(void *dst, const ridge_tensor *tensor, uint64_t offset, size_t bytes,
                               ridge_error *err);

#endif
