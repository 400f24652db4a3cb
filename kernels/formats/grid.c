#include "kernels/formats/grid.h"

#include "kernels/formats/search.h"

const ridge_grid *ridge_grid_of(const ridge_format *format)
{
    static const ridge_grid *const grids[] = {&ridge_grid_q4_0, &ridge_grid_q4_1,   &ridge_grid_q5_0,
                                              &ridge_grid_q5_1, &ridge_grid_q2_k,   &ridge_grid_q3_k,
                                              &ridge_grid_q4_k, &ridge_grid_q5_k,   &ridge_grid_q6_k,
                                              &ridge_grid_int4, &ridge_grid_iq4_nl, &ridge_grid_iq4_xs};
    for (size_t i = 0; i < RIDGE_COUNT(grids); i++)
        if (grids[i]->format == format)
            return grids[i];
    return NULL;
}

void ridge_grid_fit(ridge_coded *span, const ridge_grid *grid, const float *x, const float *importance,
                    size_t width)
{
    search_span(span, grid, x, importance, width);
}

void ridge_grid_quantize(void *dst, const ridge_grid *grid, const float *src, const float *importance,
                         size_t width)
{
    search_row(dst, grid, src, importance, width);
}

static void round_block(ridge_coded *restrict span, const float *restrict x, float origin, float bias,
                        int high)
{
    const float inverse = ridge_inverse(span->scales[0]);
    for (size_t i = 0; i < RIDGE_BLOCK; i++) {
        int code = (int)((x[i] - origin) * inverse + bias);
        span->codes[i] = (uint8_t)(code < high ? code : high);
    }
}

void ridge_round_to_extreme(ridge_coded *span, const float x[RIDGE_BLOCK], int high)
{
    const float largest = ridge_largest(x, RIDGE_BLOCK), middle = (float)(high + 1) / 2;
    size_t first = 0;
    while (first < RIDGE_BLOCK - 1 && fabsf(x[first]) != largest)
        first++;
    span->scales[0] = x[first] / -middle;
    round_block(span, x, 0, middle + 0.5F, high);
}

void ridge_round_to_range(ridge_coded *span, const float x[RIDGE_BLOCK], int high)
{
    float least = x[0], greatest = x[0];
    for (size_t i = 1; i < RIDGE_BLOCK; i++) {
        least = x[i] < least ? x[i] : least;
        greatest = x[i] > greatest ? x[i] : greatest;
    }
    span->scales[0] = (greatest - least) / (float)high;
    span->offsets[0] = least;
    round_block(span, x, least, 0.5F, high);
}
