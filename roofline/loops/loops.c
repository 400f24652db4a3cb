#include "roofline/loops/loops.h"

#include "kernels/core/common.h"

#include <string.h>

const ridge_loops *ridge_loops_at(size_t index)
{
    static const ridge_loops *const sets[] = {
#define RIDGE_LOOPS(name, isa) &ridge_loops_##name,
#include "roofline/loops/loops.inc"
#undef RIDGE_LOOPS
    };
    return index < RIDGE_COUNT(sets) ? sets[index] : NULL;
}

double ridge_loops_sum(const void *accumulators, size_t bytes, ridge_arith arith)
{
    union {
        float f32;
        int32_t i32;
        int16_t i16[2];
    } lane;
    double sum = 0;
    for (size_t at = 0; at < bytes; at += sizeof lane) {
        memcpy(&lane, (const char *)accumulators + at, sizeof lane);
        if (arith == RIDGE_ARITH_F32 || arith == RIDGE_ARITH_BF16)
            sum += lane.f32;
        else
            sum += arith == RIDGE_ARITH_INT8 ? lane.i32 : lane.i16[0] + lane.i16[1];
    }
    return sum;
}
