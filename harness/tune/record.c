#include "harness/tune/report.h"

#include "kernels/core/common.h"

#include <string.h>

static json_t *describe(const tune_space *space, search_setting setting, const char *stage)
{
    const tune_candidate *one = &space->candidates[setting.candidate];
    const tune_schedule *schedule = &one->model->schedules[setting.schedule];
    json_t *about = subject_describe(one->subject, schedule->threads);
    result_set_count(about, "candidate", setting.candidate);
    result_set_text(about, "stage", stage);
    if (one->model->decoder) {
        result_set_count(about, "n_gen", space->n_gen);
        return about;
    }
    result_set_count(about, "workers", schedule->workers);
    if (schedule->batch)
        result_set_count(about, "batch", schedule->batch);
    result_set_count(about, "chunk", one->chunk);
    char cascade[64];
    snprintf(cascade, sizeof cascade, one->agreement > 0 ? "agreement=%.9g" : "off", one->agreement);
    result_set_text(about, "cascade", cascade);
    return about;
}

static void add_speed(run_result *result, const tune_findings *found, search_setting setting,
                      const char *stage, const search_speed *speed)
{
    if (!speed->count)
        return;
    json_t *about = describe(found->space, setting, stage), *samples = json_array();
    estimate mean = stats_mean(speed->samples, speed->count);
    mean.low = mean.low < 0 ? 0 : mean.low;
    json_t *row = result_add_estimate(result, about, "items_s", "items/s", mean);
    for (size_t i = 0; i < speed->count; i++)
        json_array_append_new(samples, result_number(speed->samples[i]));
    json_object_set_new(row, "samples", samples);
    result_set_count(row, "items", speed->units);
    result_set_number(row, "median", search_rate(speed));
    json_decref(about);
}

static void add_quality(run_result *result, const tune_findings *found, size_t candidate, const char *stage,
                        const search_quality *quality)
{
    if (!quality->units)
        return;
    json_t *about = describe(found->space, (search_setting){candidate, 0}, stage);
    json_t *row = result_add_estimate(result, about, found->metric, "", quality->score);
    result_set_text(row, "task", task_get_info(found->space->models[0].parts[0])->name);
    result_set_count(row, "n", quality->units);
    result_set_number(row, "drop", quality->drop.value);
    result_set_number(row, "drop_low", quality->drop.low);
    result_set_number(row, "drop_high", quality->drop.high);
    json_decref(about);
}

static json_t *add_candidates(run_result *result, const tune_findings *found)
{
    static const char *const judgements[] = {[DROP_UNSCORED] = "not scored",
                                             [DROP_INSIDE] = "inside",
                                             [DROP_UNDECIDED] = "undecided",
                                             [DROP_OUTSIDE] = "outside"};
    const search_outcome *outcome = found->outcome;
    json_t *list = json_array();
    for (size_t i = 0; i < found->space->n_candidates; i++) {
        add_speed(result, found, (search_setting){i, 0}, "search", &outcome->speeds[i]);
        add_quality(result, found, i, "search", &outcome->qualities[i]);
        json_t *one = describe(found->space, (search_setting){i, 0}, "search");
        json_object_del(one, "stage");
        result_set_text(one, "judgement",
                        outcome->speeds[i].count
                            ? judgements[search_judge(&outcome->qualities[i], found->max_drop)]
                            : "not timed");
        json_object_set_new(one, "frontier",
                            json_boolean(search_on_frontier(outcome, found->space->n_candidates, i)));
        json_array_append_new(list, one);
    }
    return list;
}

static void add_words(json_t *words, const char *option, const char *value)
{
    json_array_append_new(words, result_text(option));
    if (value)
        json_array_append_new(words, result_text(value));
}

/* 0 is each option's default, and goes unsaid. */
static void add_number(json_t *words, const char *option, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.10g", value);
    if (value > 0)
        add_words(words, option, text);
}

static json_t *list_command(const tune_space *space, search_setting setting)
{
    const run_options *options = space->job->options;
    const tune_candidate *one = &space->candidates[setting.candidate];
    json_t *words = json_array();
    add_words(words, "ridge", "run");
    add_words(words, one->model->name, NULL);
    add_words(words, "-q", one->subject->recipe.name);
    add_number(words, "-t", (double)one->model->schedules[setting.schedule].threads);
    if (!one->model->decoder) {
        crew_config crew = space_crew(space, setting);
        add_number(words, "--workers", (double)crew.workers);
        add_number(words, "--batch", (double)crew.encoder.batch);
        add_number(words, "--chunk", (double)crew.encoder.chunk);
        add_number(words, "--overlap", (double)crew.encoder.overlap);
        if (crew.encoder.pooling != RIDGE_CHUNKS_MEAN)
            add_words(words, "--pool", ridge_chunk_pooling_name(crew.encoder.pooling));
        if (one->agreement > 0)
            add_words(words, "--cascade", NULL);
        add_number(words, "--agreement", one->agreement);
        if (task_inputs(&(size_t){0}, one->model->parts[0])->pair)
            add_words(words, "--pairs", NULL);
    }
    if (options->isas.count)
        add_words(words, "--isa", ridge_isa_name(options->isas.items[0]));
    if (options->numa != RIDGE_NUMA_AUTO)
        add_words(words, "--numa", ridge_numa_name(options->numa));
    if (options->no_tuning)
        add_words(words, "--no-tuning", NULL);
    add_words(words, "--file", "-");
    return words;
}

static void add_recommendation(run_result *result, json_t *section, const tune_findings *found)
{
    const search_outcome *outcome = found->outcome;
    size_t chosen = outcome->choice.candidate, untimed = 0;
    for (size_t i = 0; i < found->space->candidates[chosen].model->n_schedules; i++) {
        add_speed(result, found, (search_setting){chosen, i}, "schedule", &outcome->schedules[i]);
        untimed += !outcome->schedules[i].count;
    }
    result_set_count(section, "schedules_not_timed", untimed);
    add_speed(result, found, outcome->choice, "final", &outcome->final);
    add_speed(result, found, (search_setting){0}, "final_reference", &outcome->final_reference);
    json_t *about = describe(found->space, outcome->choice, "final");
    result_add_estimate(result, about, "speedup", "x",
                        search_speedup(&outcome->final, &outcome->final_reference));
    json_decref(about);
    json_object_set_new(section, "command", list_command(found->space, outcome->choice));
}

void tune_record(run_result *result, const tune_findings *found)
{
    static const char *const verdicts[] = {[VERDICT_CONFIRMED] = "confirmed",
                                           [VERDICT_REFERENCE] = "reference",
                                           [VERDICT_REFUTED] = "refuted",
                                           [VERDICT_INCONCLUSIVE] = "inconclusive",
                                           [VERDICT_NO_TIME] = "out of time"};
    const search_outcome *outcome = found->outcome;
    json_t *section = json_object();
    json_object_set_new(result->root, "tune", section);
    result_set_text(section, "verdict", verdicts[outcome->verdict]);
    result_set_text(section, "metric", found->metric);
    result_set_number(section, "max_drop", found->max_drop);
    result_set_number(section, "budget_s", found->budget);
    result_set_number(section, "elapsed_s", found->seconds);
    result_set_count(section, "seed", found->space->job->options->seed);
    result_set_count(section, "search_available", found->space->units[PART_SEARCH]);
    result_set_count(section, "held_out_available", found->space->units[PART_HELD_OUT]);
    json_object_set_new(section, "candidates", add_candidates(result, found));
    add_quality(result, found, outcome->choice.candidate, "held_out", &outcome->held_out);
    json_object_set_new(section, "command", json_null());
    if (search_recommends(outcome))
        add_recommendation(result, section, found);
}
