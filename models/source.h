/* The inside of a source, for loading. */
#ifndef RIDGE_MODELS_SOURCE_H
#define RIDGE_MODELS_SOURCE_H

#include "models/config.h"
#include "models/io/gguf.h"

struct ridge_source {
    char *name;
    ridge_config config;
    json_t *json;     /* what the config was parsed from */
    ridge_repo *repo; /* this and the next are NULL for a shape: model */
    ridge_checkpoint *checkpoint;
    ridge_gguf *gguf;                 /* the file with the metadata, if the model is in GGUF */
    const ridge_tensor *rope_factors; /* a tensor of that file that went into the config, or NULL */
    struct ridge_fitted *fitted; /* for a folder from `ridge fit`; all else but name is then its base's */
    uint64_t seed;
    char shape_hash[65];
};

/* What every decoder's output matrix is declared as. */
#define RIDGE_HEAD_TENSOR "lm_head.weight"

/* The tensor that an architecture declares by that name, whatever the file calls it; or NULL. */
const ridge_tensor *ridge_source_tensor(const ridge_source *source, const char *name);

/* A small file of the model's folder, such as modules.json, or its copy in a GGUF file. The caller frees
 * *data. RIDGE_NOT_FOUND if there is none. */
ridge_status ridge_source_read(char **data, size_t *size, const ridge_source *source, const char *file,
                               ridge_error *err);

/* Sees that the repo's folder has all the files of its tokenizer. */
ridge_status ridge_fetch_tokenizer(ridge_repo *repo, ridge_error *err);

#endif
