/* The vectors of coded.h. Define LANES, the floats in one, before this. */
#ifndef RIDGE_ATTENTION_CODED_VECTORS_H
#define RIDGE_ATTENTION_CODED_VECTORS_H

#include <stdint.h>

typedef float floats __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef int16_t words __attribute__((vector_size(4 * LANES)));
typedef uint16_t raw_words __attribute__((vector_size(4 * LANES), may_alias));

#endif
