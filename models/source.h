/* The inside of a source, for loading. */
#ifndef RIDGE_MODELS_SOURCE_H
#define RIDGE_MODELS_SOURCE_H

#include "models/config.h"
#include "models/io/checkpoint.h"

struct ridge_source {
    char *name;
    ridge_config config;
    ridge_repo *repo; /* this and the next are NULL for a shape: model */
    ridge_checkpoint *checkpoint;
    uint64_t seed;
    char shape_hash[65];
};

#endif
