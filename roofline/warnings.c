/* Every comparison here is false for NaN, so what is unknown raises no warning. */
#include <ridge/environment.h>

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 4, 5))) static void warn(ridge_warnings *warnings, const char *topic,
                                                       const char *remedy, const char *format, ...)
{
    assert(warnings->count < RIDGE_MAX_WARNINGS);
    ridge_warning *warning = &warnings->items[warnings->count++];
    warning->topic = topic;
    snprintf(warning->remedy, sizeof warning->remedy, "%s", remedy);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning->problem, sizeof warning->problem, format, arguments);
    va_end(arguments);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void check_threads(ridge_warnings *out, const ridge_placement *placement)
{
    const ridge_machine_info *info = ridge_machine_describe(placement->machine);
    char fewer[64];
    snprintf(fewer, sizeof fewer, "use at most %zu thread%s", info->default_threads,
             plural(info->default_threads));

    if (placement->threads > placement->cpus)
        warn(out, "threads", fewer, "%zu threads take turns on %zu CPU%s", placement->threads,
             placement->cpus, plural(placement->cpus));
    if (placement->cpus > placement->cores)
        warn(out, "smt", fewer, "%zu threads share %zu physical core%s through SMT", placement->threads,
             placement->cores, plural(placement->cores));
    else if (info->smt == RIDGE_ON)
        warn(out, "smt",
             "keep the machine idle, or run: echo off | sudo tee /sys/devices/system/cpu/smt/control",
             "SMT is on, so other work can share a core with a measured thread");
    if (placement->efficiency_cores)
        warn(out, "hybrid",
             placement->efficiency_cores < placement->cores ? fewer : "allow performance cores, with taskset",
             "threads run on %zu efficiency core%s, which others must wait for", placement->efficiency_cores,
             plural(placement->efficiency_cores));

    if (info->quota_cpus < (double)placement->cpus)
        warn(out, "quota", info->quota_cpus < 1 ? "raise the quota to a whole CPU (docker --cpus)" : fewer,
             "the cgroup's quota of %.3g CPUs is too little for %zu thread%s", info->quota_cpus,
             placement->threads, plural(placement->threads));
    else if (info->quota_cpus < (double)info->allowed_cores)
        warn(out, "quota", "raise the quota, or give the container whole cores (docker --cpuset-cpus)",
             "the cgroup's quota allows %.3g CPUs of the %zu cores in view", info->quota_cpus,
             info->allowed_cores);

    size_t refused = 0;
    for (size_t thread = 0; thread < placement->threads; thread++)
        refused += placement->refused[thread];
    if (refused)
        warn(out, "pinning", "allow sched_setaffinity, and do not change the cpuset during a run",
             "%zu of %zu threads could not be pinned", refused, placement->threads);
}

static void check_nodes(ridge_warnings *out, const ridge_placement *placement)
{
    const char *remedy = "keep threads and memory on one node: --numa bind";
    if (placement->nodes > 1 && placement->numa == RIDGE_NUMA_NONE)
        warn(out, "numa", "use --numa shard, or keep to one node with --numa bind",
             "threads span %zu NUMA nodes, so some read another node's memory", placement->nodes);
    else if (placement->remote_memory)
        warn(out, "numa", remedy, "the memory policy allocates on another NUMA node than the threads'");
}

/* The kernel counts time in ticks of 10 ms, so a few of them in a short interval prove nothing. */
static bool is_notable(double seconds, double of_seconds, double share)
{
    return seconds > 0.05 && seconds > share * of_seconds;
}

static void check_interval(ridge_warnings *out, const ridge_placement *placement,
                           const ridge_counters *interval)
{
    double cpu_s = interval->wall_s * (double)placement->cpus;
    double others_s = interval->busy_s - interval->own_s;
    if (is_notable(interval->steal_s, cpu_s, 0.02))
        warn(out, "steal", "measure again later, or on an instance with dedicated cores",
             "the hypervisor gave %.0f%% of the CPU time to other guests", 100 * interval->steal_s / cpu_s);
    if (is_notable(others_s, cpu_s, 0.05))
        warn(out, "load", "stop them, or move to idle CPUs with taskset",
             "other processes took %.0f%% of the time of the CPUs in use", 100 * others_s / cpu_s);
    if (interval->throttled_s > 0.001 * cpu_s)
        warn(out, "throttling", "use fewer threads, or raise the cgroup's CPU quota",
             "the cgroup's quota held threads back for %.3g s", interval->throttled_s);
    if (interval->major_faults > 10 * interval->wall_s + 100) /* a few are the program's own code */
        warn(out, "faults", "free some memory, or use a smaller model or recipe",
             "%.0f page faults waited for the disk", interval->major_faults);
}

void ridge_environment_check(ridge_warnings *out, const ridge_placement *placement,
                             const ridge_environment *environment, const ridge_counters *interval)
{
    out->count = 0;
    if (strcmp(environment->governor, "performance") != 0 && strcmp(environment->governor, "unknown") != 0)
        warn(out, "governor", "run: sudo cpupower frequency-set -g performance",
             "the frequency governor is '%s', so the clock follows the load", environment->governor);
    check_threads(out, placement);
    check_nodes(out, placement);
    if (interval)
        check_interval(out, placement, interval);
}
