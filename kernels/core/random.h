/* A seeded generator (SplitMix64) that gives the same numbers on every machine. Any state is a good seed. */
#ifndef RIDGE_CORE_RANDOM_H
#define RIDGE_CORE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} ridge_random;

static inline uint64_t ridge_random_next(ridge_random *random)
{
    uint64_t z = random->state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* What ridge_random_next() gives from that seed after index earlier calls. */
static inline uint64_t ridge_random_at(uint64_t seed, uint64_t index)
{
    return ridge_random_next(&(ridge_random){seed + index * 0x9e3779b97f4a7c15U});
}

/* Uniform in [0, bound). */
static inline uint32_t ridge_random_below(ridge_random *random, uint32_t bound)
{
    return (uint32_t)(((ridge_random_next(random) >> 32) * bound) >> 32);
}

/* Bell-shaped with mean 0 and variance 1: the sum of four uniform numbers, so within 3.47 of zero. */
static inline float ridge_random_normal(ridge_random *random)
{
    uint64_t bits = ridge_random_next(random);
    uint64_t pairs = (bits & 0x0000ffff0000ffffU) + ((bits >> 16) & 0x0000ffff0000ffffU);
    int32_t sum = (int32_t)((pairs & 0xffffffffU) + (pairs >> 32));
    return (float)(sum - 131070) * (1.0F / 37837.2F);
}

#endif
