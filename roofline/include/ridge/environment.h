/* What could invalidate a measurement: the machine's settings, and what else happened meanwhile.
 * Whatever the system does not tell is NaN, "unknown" or RIDGE_UNKNOWN, and raises no warning. */
#ifndef RIDGE_ENVIRONMENT_H
#define RIDGE_ENVIRONMENT_H

#include <ridge/machine.h>

typedef struct {
    char governor[32]; /* of the placement's CPUs; if they differ, one that is not "performance" */
    ridge_switch turbo;
    double memory_bytes;    /* installed, or the cgroup's limit if that is less */
    double available_bytes; /* what could be allocated now without swapping or passing the limit */
} ridge_environment;

void ridge_environment_read(ridge_environment *out, const ridge_placement *placement);

/* The mean clock of the context's threads while all are busy, in GHz. It is timed on a chain of dependent
 * instructions, since virtual machines hide the real figure. */
double ridge_clock_ghz(ridge_ctx *ctx, double seconds);

/* Running totals. Read them before and after a measurement, and subtract. */
typedef struct {
    double wall_s;
    double own_s;       /* CPU time of this process and the children that it has waited for */
    double busy_s;      /* CPU time of all processes, summed over the placement's CPUs */
    double steal_s;     /* time that the hypervisor gave to others, summed over the placement's CPUs */
    double throttled_s; /* time that a cgroup's quota held the process back */
    double minor_faults, major_faults; /* counted like own_s; a major one waits for the disk */
} ridge_counters;

ridge_counters ridge_counters_read(const ridge_placement *placement);

/* The counters now, less those of an earlier reading. */
ridge_counters ridge_counters_since(const ridge_counters *before, const ridge_placement *placement);

/* Each text is one line with no final full stop. */
typedef struct {
    const char *topic; /* one word for programs, such as "governor", "smt", "quota", "steal" or "numa" */
    char problem[160], remedy[160];
} ridge_warning;

#define RIDGE_MAX_WARNINGS 16

typedef struct {
    ridge_warning items[RIDGE_MAX_WARNINGS];
    size_t count;
} ridge_warnings;

/* Judges a placement whose context has been created. interval is from ridge_counters_since(), or NULL. */
void ridge_environment_check(ridge_warnings *out, const ridge_placement *placement,
                             const ridge_environment *environment, const ridge_counters *interval);

#endif
