/* The kernel's event counters (perf_event_open), summed over a context's threads, in user mode. */
#ifndef RIDGE_LAB_COUNTERS_H
#define RIDGE_LAB_COUNTERS_H

#include <ridge/ctx.h>

#define COUNTERS_MAX_EVENTS 4

typedef struct {
    const char *metric;
    uint32_t type; /* as in perf_event_attr */
    uint64_t config;
} counter_event;

enum {
    COUNTER_CYCLES,
    COUNTER_INSTRUCTIONS
};

/* Cycles, instructions, misses of the last cache, and mispredicted branches. */
extern const counter_event counters_hardware[COUNTERS_MAX_EVENTS];

typedef struct {
    size_t threads, n_events;
    int files[RIDGE_MAX_THREADS][COUNTERS_MAX_EVENTS]; /* minus errno, for one that was refused */
} event_counters;

/* Starts counting what it can. Returns NULL if that is anything, and otherwise why not, as a constant. */
const char *counters_open(event_counters *out, ridge_ctx *ctx, const counter_event *events, size_t count);

/* Accepts zeroed counters. */
void counters_close(event_counters *counters);

typedef struct {
    double count;
    double enabled, running; /* nanoseconds: events take turns when the CPU has too few counters */
} counter_reading;

/* Adds sign times the present readings to sums: -1 before some work, and 1 after it. */
void counters_add(counter_reading sums[COUNTERS_MAX_EVENTS], const event_counters *counters, double sign);

/* The count, scaled up to all the time that was enabled. NaN for an event that was not counted. */
double counter_value(counter_reading sum);

#endif
