#include "harness/lab/roofs.h"

#include "kernels/core/common.h"

#include <ridge/clock.h>

#include <math.h>

#define SAMPLE_SECONDS 0.01
#define FRESH_SECONDS 0.5

static size_t cycled_bytes(const kernel_workload *work)
{
    return work->copies * work->stride;
}

ridge_level roofs_level(const kernel_roofs *roofs, const kernel_workload *work)
{
    ridge_level level = 0;
    while (level < RIDGE_LEVEL_DRAM && cycled_bytes(work) > roofs->engine->placement.cache_bytes[level])
        level++;
    return level;
}

/* A core's own caches have a ceiling each. Beyond them, how much a shared cache really serves cannot be known
 * from its size, so the ceiling is read from the stage itself. The size is rounded down, which can only raise
 * the ceiling. */
static size_t ceiling_index(const kernel_roofs *roofs, const kernel_workload *work)
{
    ridge_level level = roofs_level(roofs, work);
    return level <= RIDGE_LEVEL_L2 ? level : (size_t)(2 * log2((double)cycled_bytes(work)));
}

ridge_status roofs_prepare(kernel_roofs *roofs, kernel_workload *work, ridge_error *err)
{
    ridge_ctx *ctx = roofs->engine->ctx;
    size_t index = ceiling_index(roofs, work);
    ridge_reader **reader = &roofs->ceilings[index].reader;
    if (!roofs->peak)
        RIDGE_TRY(ridge_peak_create(&roofs->peak, ctx, err));
    if (*reader)
        return RIDGE_OK;
    if (index <= RIDGE_LEVEL_L2)
        return ridge_reader_create_level(reader, ctx, &roofs->engine->placement, (ridge_level)index, err);
    workload_enter(work); /* so that the memory has been written */
    ridge_span span = {roofs->stage->weights, (size_t)exp2((double)index / 2)};
    return ridge_reader_create(reader, ctx, &span, 1, err);
}

void roofs_release(kernel_roofs *roofs)
{
    ridge_peak_free(roofs->peak);
    for (size_t i = 0; i < RIDGE_COUNT(roofs->ceilings); i++)
        ridge_reader_free(roofs->ceilings[i].reader);
}

ridge_arith roofs_arith(const kernel_workload *work)
{
    ridge_arith arith = 0;
    while (arith + 1 < RIDGE_ARITH_END && !work->cost.flops[arith])
        arith++;
    return arith;
}

static bool is_stale(const roof_sample *sample)
{
    return sample->value == 0 || ridge_now() - sample->taken > FRESH_SECONDS;
}

double roofs_peak(kernel_roofs *roofs, const kernel_workload *work)
{
    ridge_arith arith = roofs_arith(work);
    roof_sample *sample = &roofs->peaks[arith];
    if (is_stale(sample))
        *sample = (roof_sample){ridge_peak_sample(roofs->peak, arith, SAMPLE_SECONDS), ridge_now()};
    return sample->value;
}

double roofs_ceiling(kernel_roofs *roofs, const kernel_workload *work)
{
    size_t index = ceiling_index(roofs, work);
    roof_sample *sample = &roofs->ceilings[index].sample;
    if (is_stale(sample))
        *sample =
            (roof_sample){ridge_reader_sample(roofs->ceilings[index].reader, SAMPLE_SECONDS), ridge_now()};
    return sample->value;
}
