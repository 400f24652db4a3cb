/* shape: models, which are a config with seeded random weights. */
#ifndef RIDGE_MODELS_SHAPES_H
#define RIDGE_MODELS_SHAPES_H

#include <ridge/error.h>

#include <jansson.h>
#include <stdint.h>

/* The config of a built-in shape, or the one in a file or a folder. The caller releases it. */
ridge_status ridge_shape_config(json_t **out, const char *name, ridge_error *err);

/* One row of a tensor, bell-shaped about mean with the spread of trained weights. It depends on nothing but
 * its arguments, so rows can be made in any order. */
void ridge_shape_row(float *dst, size_t width, float mean, uint64_t seed, const char *tensor, size_t row);

#endif
