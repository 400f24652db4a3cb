/* The fields of a packed span, one lane at a time. */
#ifndef RIDGE_GEMM_GROUPED_LANE_H
#define RIDGE_GEMM_GROUPED_LANE_H

#include "kernels/gemm/grouped.h"

typedef uint32_t words;

static inline words load_words(const char *at)
{
    words word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline words load_shorts(const char *at)
{
    return ridge_load_u16(at);
}

#include "kernels/gemm/grouped_fields.h"

#endif
