#include "harness/measure/profile.h"

#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>

/* One phase of all the samples. */
typedef struct {
    const observed_sample *samples;
    size_t count;
    work_phase phase;
    double steps;   /* in one run of the phase */
    double *values; /* room for one a sample */
} phase_profile;

/* Seconds of one step: the whole of it, an operation's part, and the least that each roof allows that. */
typedef struct {
    double wall, taken, arithmetic, memory;
} op_times;

/* The index after the last entry stands for the time that no operation took. */
static op_times times_of(const phase_profile *profile, size_t repetition, size_t index)
{
    const observed_sample *sample = &profile->samples[repetition];
    const ridge_tally *tally = &sample->tallies[profile->phase];
    double steps = profile->steps * (double)sample->runs[profile->phase];
    op_times times = {.wall = sample->speed.seconds[profile->phase] / profile->steps};
    if (index == tally->n_entries) {
        times.taken = times.wall;
        for (size_t i = 0; i < tally->n_entries; i++)
            times.taken -= tally->entries[i].seconds / steps;
        return times;
    }
    const ridge_tally_entry *entry = &tally->entries[index];
    times.taken = entry->seconds / steps;
    times.arithmetic = ridge_share_of_peak(&entry->cost, sample->speed.peak_gops, 1) / steps;
    times.memory = (double)entry->cost.bytes / (sample->speed.read_gb_s * 1e9) / steps;
    return times;
}

static double milliseconds(op_times times)
{
    return times.taken * 1e3;
}

static double share_of_wall(op_times times)
{
    return times.taken / times.wall;
}

static double share_of_roofline(op_times times)
{
    return fmax(times.arithmetic, times.memory) / times.taken;
}

static double gap_milliseconds(op_times times)
{
    return (times.taken - fmax(times.arithmetic, times.memory)) * 1e3;
}

static json_t *add_metric(run_result *result, json_t *fields, const char *metric, const char *unit,
                          const phase_profile *profile, size_t index, double (*derive)(op_times))
{
    for (size_t i = 0; i < profile->count; i++)
        profile->values[i] = derive(times_of(profile, i, index));
    return result_add_samples(result, fields, metric, unit, profile->values, profile->count);
}

/* The roof that allows the operation least; NULL if the cost model counts nothing for it. */
static const char *bound_of(const phase_profile *profile, size_t index)
{
    double arithmetic = 0, memory = 0;
    for (size_t i = 0; i < profile->count; i++) {
        op_times times = times_of(profile, i, index);
        arithmetic += times.arithmetic;
        memory += times.memory;
    }
    return arithmetic > memory ? "arithmetic" : memory > 0 ? "memory" : NULL;
}

static void add_operation(run_result *result, json_t *about, const phase_profile *profile, size_t index)
{
    const ridge_tally *tally = &profile->samples[0].tallies[profile->phase];
    const ridge_tally_entry *entry = index < tally->n_entries ? &tally->entries[index] : NULL;
    double steps = profile->steps * (double)profile->samples[0].runs[profile->phase];
    const char *bound = bound_of(profile, index);

    json_t *fields = about ? json_copy(about) : json_object();
    result_set_text(fields, "phase", work_phase_name(profile->phase));
    result_set_text(fields, "op", entry ? entry->op.label : "rest");
    result_set_text(fields, "variant", entry && entry->op.variant ? entry->op.variant->name : NULL);
    result_set_text(fields, "format", entry && entry->op.format ? entry->op.format->name : NULL);
    result_set_number(fields, "calls", entry ? (double)entry->calls / steps : NAN);
    result_set_text(fields, "bound", bound);

    add_metric(result, fields, "op_time_ms", "ms", profile, index, milliseconds);
    add_metric(result, fields, "op_of_wall", "", profile, index, share_of_wall);
    add_metric(result, fields, "op_gap_ms", "ms", profile, index, gap_milliseconds);
    if (entry) {
        result_add_value(result, fields, "op_flops", "FLOP", (double)ridge_cost_flops(&entry->cost) / steps);
        result_add_value(result, fields, "op_bytes", "bytes", (double)entry->cost.bytes / steps);
    }
    if (bound) {
        json_t *row = add_metric(result, fields, "op_of_roofline", "", profile, index, share_of_roofline);
        json_object_set_new(row, "above_roof", json_boolean(result_get_number(row, "value") > 1));
    }
    json_decref(fields);
}

ridge_status profile_add_rows(run_result *result, json_t *about, const work_shape *shape,
                              const observed_sample *samples, size_t count, ridge_error *err)
{
    phase_profile profile = {.samples = samples, .count = count, .values = calloc(count, sizeof(double))};
    if (!profile.values)
        return ridge_out_of_memory(err);
    for (profile.phase = 0; profile.phase < PHASE_END; profile.phase++) {
        size_t tokens = shape->tokens[profile.phase];
        profile.steps = profile.phase == PHASE_DECODE ? (double)tokens : 1;
        for (size_t index = 0; tokens && index <= samples[0].tallies[profile.phase].n_entries; index++)
            add_operation(result, about, &profile, index);
    }
    free(profile.values);
    return RIDGE_OK;
}

ridge_status profile_run(run_result *result, json_t *about, speed_trial *trial, ridge_error *err)
{
    size_t count = trial->n_samples;
    if (!count)
        return RIDGE_OK;
    observed_sample *samples = calloc(count, sizeof *samples);
    if (!samples)
        return ridge_out_of_memory(err);
    ridge_status status = RIDGE_OK;
    for (size_t i = 0; i < count && status == RIDGE_OK; i++)
        status = speed_observe(&samples[i], trial, err);
    if (status == RIDGE_OK)
        status = profile_add_rows(result, about, &trial->work.shape, samples, count, err);
    for (size_t i = 0; i < count; i++)
        for (work_phase phase = 0; phase < PHASE_END; phase++)
            ridge_tally_release(&samples[i].tallies[phase]);
    free(samples);
    return status;
}
