#include "harness/measure/experiment.h"

#include "harness/measure/footprint.h"
#include "harness/measure/profile.h"
#include "harness/measure/quality.h"
#include "harness/measure/reuse.h"
#include "harness/measure/texts.h"
#include "kernels/core/common.h"
#include "models/io/http.h"

#include <stdlib.h>

typedef struct {
    run_engine engine;
    ridge_peak *peak; /* made when first needed */
} station;

/* What is kept of a reference that ran first. */
typedef struct {
    task_baseline *baseline; /* NULL if it did not */
    task_scores scores;
} early_reference;

/* Cases that are in memory together. Each array has room for the most that they can need. */
typedef struct {
    run_plan *plan;
    const early_reference *early;
    plan_case *cases;
    size_t count;
    station *stations;
    size_t n_stations;
    speed_trial *trials;
    text_trial *texts;
    /* Cases that can only give the same answers share a runner. */
    size_t *runner_of, n_runners;
    task_runner *runners;
    crew_config *configs;
    task_scores *scores;
} case_group;

/* Finds or opens the engine that has a subject's variants and that many threads. */
static ridge_status find_station(station **out, case_group *group, const model_subject *subject,
                                 size_t threads, ridge_error *err)
{
    engine_config config = subject->config;
    config.threads = threads;
    for (*out = group->stations; *out < group->stations + group->n_stations; ++*out)
        if (engine_config_equal(&(*out)->engine.config, &config))
            return RIDGE_OK;
    if (group->n_stations)
        engine_leave(&group->stations[0].engine);
    RIDGE_TRY(engine_open(&(*out)->engine, &config, err));
    group->n_stations++;
    return RIDGE_OK;
}

static ridge_status load(task_runner *out, case_group *group, model_subject *subject, ridge_error *err)
{
    station *at;
    RIDGE_TRY(find_station(&at, group, subject, subject->config.threads, err));
    RIDGE_TRY(subject_load(subject, at->engine.ctx, group->plan->job->progress, err));
    *out = (task_runner){.ctx = at->engine.ctx, .model = subject->model, .engine = &at->engine};
    return engine_check(&at->engine, err);
}

static ridge_status open_trial(speed_trial *out, case_group *group, const plan_case *one, ridge_error *err)
{
    station *at;
    RIDGE_TRY(find_station(&at, group, one->subject, one->threads, err));
    if (!at->peak)
        RIDGE_TRY(ridge_peak_create(&at->peak, at->engine.ctx, err));
    *out = (speed_trial){.engine = &at->engine,
                         .peak = at->peak,
                         .model = one->subject->model,
                         .cost = one->survey.cost,
                         .workers = one->crew.workers};
    return speed_open(out, &one->shape, group->plan->repetitions, group->plan->job->options->seed, err);
}

/* Every case is given the same texts, enough for the most workers to take several of the largest batches. */
static ridge_status open_texts(text_trial *out, const run_plan *plan, const plan_case *one,
                               run_engine *engine, ridge_error *err)
{
    const run_options *options = plan->job->options;
    size_t count = 0;
    const ridge_encoder_input *inputs = plan->task ? task_inputs(&count, plan->task) : NULL;
    if (!inputs)
        return RIDGE_OK;
    size_t least =
        4 * ridge_max(size_list_max(&options->workers), 1) * ridge_max(size_list_max(&options->batch), 1);
    /* A sample would have fewer repeats than the whole. */
    RIDGE_TRY(texts_choose(out, inputs, count, reuse_is_asked(options) ? count : least, err));
    RIDGE_TRY(
        crew_open(&out->crew, engine, one->subject->model, task_tokenizer(plan->task), &one->crew, err));
    return texts_warm_up(out, plan->repetitions, err);
}

static ridge_status take_turn(case_group *group, size_t i, bool first, ridge_error *err)
{
    speed_trial *trial = &group->trials[i];
    if (first) {
        RIDGE_TRY(open_trial(trial, group, &group->cases[i], err));
        return open_texts(&group->texts[i], group->plan, &group->cases[i], trial->engine, err);
    }
    RIDGE_TRY(speed_repeat(trial, err));
    return group->texts[i].count ? texts_repeat(&group->texts[i], err) : RIDGE_OK;
}

/* With one case and no task or draft, this process runs nothing else. */
static bool measures_own_memory(const run_plan *plan)
{
    return plan->n_cases == 1 && !plan->task && !plan->job->options->draft;
}

/* Every case takes its turn in each repetition, so that a slow minute slows them all alike. */
static ridge_status time_cases(case_group *group, ridge_error *err)
{
    const run_plan *plan = group->plan;
    const ridge_progress *progress = plan->job->progress;
    size_t turns = (plan->repetitions + 1) * group->count;
    for (size_t turn = 0; turn < turns; turn++) {
        progress->update(progress->user, "timing", turn, turns);
        RIDGE_TRY(take_turn(group, turn % group->count, turn < group->count, err));
    }
    progress->update(progress->user, "timing", turns, turns);

    for (size_t i = 0; i < group->count; i++) {
        const plan_case *one = &group->cases[i];
        json_t *record =
            json_array_get(json_object_get(plan->job->result->root, "cases"), (size_t)(one - plan->cases));
        engine_locate(record, group->trials[i].engine, one->subject->model);
        result_add_value(plan->job->result, one->about, "peak_rss_bytes", "bytes",
                         measures_own_memory(plan) ? footprint_of_self() : one->peak_rss_bytes);
        speed_add_cache(plan->job->result, one->about, &group->trials[i]);
        RIDGE_TRY(speed_add_rows(plan->job->result, one->about, &group->trials[i], err));
        if (group->texts[i].count)
            RIDGE_TRY(texts_add_rows(plan->job->result, one->about, &group->texts[i],
                                     task_get_info(plan->task)->name, err));
        texts_close(&group->texts[i]);
        if (plan->job->options->ops) {
            progress->update(progress->user, "timing operations", i, group->count);
            RIDGE_TRY(profile_run(plan->job->result, one->about, &group->trials[i], err));
            progress->update(progress->user, "timing operations", i + 1, group->count);
        }
        speed_close(&group->trials[i]);
        size_t first = (size_t)(group->cases - plan->cases);
        if (i > 0)
            speed_add_ratios(plan->job->result, first + i, first);
    }
    return RIDGE_OK;
}

static bool answer_alike(const plan_case *a, const plan_case *b)
{
    return a->subject == b->subject && a->crew.encoder.chunk == b->crew.encoder.chunk;
}

/* Threads, workers and batches change no answer, so of the cases that differ only in them the last is run. */
static ridge_status choose_runners(case_group *group, ridge_error *err)
{
    const run_plan *plan = group->plan;
    for (size_t i = 0; i < group->count; i++) {
        const plan_case *one = &group->cases[i];
        size_t first = 0;
        while (!answer_alike(&group->cases[first], one))
            first++;
        const size_t r = group->runner_of[i] = first < i ? group->runner_of[first] : group->n_runners++;
        RIDGE_TRY(load(&group->runners[r], group, one->subject, err));
        if (ridge_source_info(plan->source)->kind == RIDGE_MODEL_DECODER)
            continue;
        station *at;
        RIDGE_TRY(find_station(&at, group, one->subject, one->threads, err));
        group->configs[r] = one->crew;
        if (!plan->job->options->batch.count)
            group->configs[r].encoder.batch = 0;
        group->runners[r] =
            (task_runner){at->engine.ctx, one->subject->model, &at->engine, &group->configs[r]};
    }
    return RIDGE_OK;
}

/* Whether a runner gives the reference's answers, so that one run does for both. */
static bool is_reference(const task_runner *runner, const run_plan *plan)
{
    return plan->reference && runner->model == plan->reference->model &&
           (!runner->config || crew_is_plain(runner->config, ridge_model_get_info(runner->model)));
}

static ridge_status score_after_reference(case_group *group, ridge_error *err)
{
    for (size_t i = 0; i < group->n_runners; i++) {
        if (is_reference(&group->runners[i], group->plan))
            group->scores[i] = group->early->scores;
        else
            RIDGE_TRY(
                task_score_against(&group->scores[i], group->early->baseline, &group->runners[i], 1, err));
    }
    return RIDGE_OK;
}

static ridge_status score_beside_reference(task_scores *reference_scores, case_group *group, ridge_error *err)
{
    const run_plan *plan = group->plan;
    task_runner reference;
    if (plan->reference)
        RIDGE_TRY(load(&reference, group, plan->reference, err));
    for (size_t i = 0; i < group->n_runners; i++)
        if (is_reference(&group->runners[i], plan))
            reference = group->runners[i];
    return task_score(group->scores, reference_scores, plan->task, group->runners, group->n_runners,
                      plan->reference ? &reference : NULL, err);
}

/* Whether some case's row has the reference's own scores. */
static bool shows_reference(const run_plan *plan)
{
    for (const plan_case *one = plan->cases; one < plan->cases + plan->n_cases; one++)
        if (one->subject == plan->reference && crew_is_plain(&one->crew, ridge_source_info(plan->source)))
            return true;
    return false;
}

static ridge_status audit_reuse(case_group *group, ridge_error *err)
{
    const run_plan *plan = group->plan;
    for (size_t r = 0; r < group->n_runners; r++) {
        reuse_tally tally;
        RIDGE_TRY(reuse_measure(&tally, plan->task, &group->runners[r], err));
        for (size_t i = 0; i < group->count; i++)
            if (group->runner_of[i] == r)
                reuse_add_rows(plan->job->result, group->cases[i].about, plan->task, &tally);
    }
    return RIDGE_OK;
}

static ridge_status score_cases(case_group *group, ridge_error *err)
{
    const run_plan *plan = group->plan;
    task_scores reference_scores = group->early->scores;
    RIDGE_TRY(choose_runners(group, err));
    RIDGE_TRY(plan->reference_first ? score_after_reference(group, err)
                                    : score_beside_reference(&reference_scores, group, err));
    for (size_t i = 0; i < group->count; i++)
        quality_add_rows(plan->job->result, group->cases[i].about, plan->task,
                         &group->scores[group->runner_of[i]]);
    if (group->cases == plan->cases && plan->reference && !shows_reference(plan)) {
        json_t *about = subject_describe(plan->reference, plan->reference->config.threads);
        quality_add_rows(plan->job->result, about, plan->task, &reference_scores);
        json_decref(about);
    }
    return reuse_is_asked(plan->job->options) ? audit_reuse(group, err) : RIDGE_OK;
}

static ridge_status measure_group(case_group *group, ridge_error *err)
{
    run_result *result = group->plan->job->result;
    for (const plan_case *one = group->cases; one < group->cases + group->count; one++) {
        model_subject *subject = one->subject;
        RIDGE_TRY(load(&(task_runner){0}, group, subject, err));
        result_add_value(result, one->about, "weight_bytes", "bytes", (double)subject->weight_bytes);
        result_add_value(result, one->about, "bits_per_weight", "bits",
                         8 * (double)subject->weight_bytes / (double)subject->parameters);
        json_object_set_new(result_add_value(result, one->about, "load_s", "s", subject->load_s), "cached",
                            json_boolean(subject->load_cached));
    }
    if (group->plan->timed)
        RIDGE_TRY(time_cases(group, err));
    /* Recorded before scoring, which no disturbance can change. */
    for (size_t i = 0; i < group->n_stations; i++) {
        if (group->plan->timed)
            engine_record(result, &group->stations[i].engine);
        else
            engine_describe_machine(result, &group->stations[i].engine);
    }
    return group->plan->task ? score_cases(group, err) : RIDGE_OK;
}

static ridge_status run_group(run_plan *plan, const early_reference *early, size_t first, size_t end,
                              ridge_error *err)
{
    size_t count = end - first;
    case_group group = {.plan = plan,
                        .early = early,
                        .cases = plan->cases + first,
                        .count = count,
                        .stations = calloc(2 * count + 1, sizeof *group.stations),
                        .trials = calloc(count, sizeof *group.trials),
                        .texts = calloc(count, sizeof *group.texts),
                        .runner_of = calloc(count, sizeof *group.runner_of),
                        .configs = calloc(count, sizeof *group.configs),
                        .runners = calloc(count, sizeof *group.runners),
                        .scores = calloc(count, sizeof *group.scores)};
    ridge_status status = group.stations && group.trials && group.texts && group.runner_of && group.configs &&
                                  group.runners && group.scores
                              ? measure_group(&group, err)
                              : ridge_out_of_memory(err);

    for (size_t i = 0; group.trials && i < count; i++)
        speed_close(&group.trials[i]);
    for (size_t i = 0; group.texts && i < count; i++)
        texts_close(&group.texts[i]);
    for (size_t i = 0; i < plan->n_subjects; i++)
        subject_unload(&plan->subjects[i]);
    for (size_t i = 0; i < group.n_stations; i++) {
        ridge_peak_free(group.stations[i].peak);
        engine_close(&group.stations[i].engine);
    }
    free(group.stations);
    free(group.trials);
    free(group.texts);
    free(group.runner_of);
    free(group.configs);
    free(group.runners);
    free(group.scores);
    return status;
}

static ridge_status measure_footprints(run_plan *plan, ridge_error *err)
{
    const ridge_progress *progress = plan->job->progress;
    for (size_t i = 0; i < plan->n_cases; i++) {
        progress->update(progress->user, "measuring memory", i, plan->n_cases);
        RIDGE_TRY(footprint_of_case(&plan->cases[i].peak_rss_bytes, plan, &plan->cases[i], err));
    }
    progress->update(progress->user, "measuring memory", plan->n_cases, plan->n_cases);
    return RIDGE_OK;
}

static bool each_fits_beside_reference(const run_plan *plan)
{
    for (size_t i = 0; i < plan->n_cases; i++)
        if (plan_bytes(plan, i, i + 1) > plan->memory_bytes)
            return false;
    return true;
}

/* The reference runs first if that was asked for, or if the models do not all fit in memory. Should the disk
 * then lack room, it runs again beside each group of cases, if it can. */
static ridge_status choose_order(early_reference *early, run_plan *plan, ridge_error *err)
{
    if (!plan->reference)
        return RIDGE_OK;
    bool asked = plan->job->options->reference_first;
    bool alone = plan->reference == plan->subjects && plan->n_subjects == 1;
    double needed = plan_bytes(plan, 0, plan->n_cases);
    if (!alone && (asked || needed > PLAN_MEMORY_SHARE * plan->memory_bytes)) {
        ridge_status status = task_baseline_create(&early->baseline, plan->task, err);
        if (status != RIDGE_OK && (asked || !each_fits_beside_reference(plan)))
            return status;
    }
    plan->reference_first = early->baseline != NULL;
    if (plan->reference_first && !asked)
        ridge_note(plan->job->progress,
                   "the models need %.2f GB of memory together and %.2f GB is available, so the reference "
                   "runs first",
                   needed / 1e9, plan->memory_bytes / 1e9);
    json_object_set_new(json_object_get(plan->job->result->root, "reference"), "ran_first",
                        json_boolean(plan->reference_first));
    return RIDGE_OK;
}

static ridge_status run_reference(early_reference *early, run_plan *plan, ridge_error *err)
{
    station own = {0};
    task_runner runner;
    ridge_status status = load(&runner, &(case_group){.plan = plan, .stations = &own}, plan->reference, err);
    if (status == RIDGE_OK)
        status = task_baseline_record(&early->scores, early->baseline, &runner, err);
    subject_unload(plan->reference);
    engine_close(&own.engine);
    return status;
}

static ridge_status run_groups(run_plan *plan, early_reference *early, ridge_error *err)
{
    RIDGE_TRY(choose_order(early, plan, err));
    if (plan->timed && plan_group_end(plan, 0) < plan->n_cases)
        result_warn(
            plan->job->result,
            "the rows need %.2f GB of memory together and %.2f GB is available, so they are timed one "
            "after another, not in turns; compare their shares rather than their rates",
            plan_bytes(plan, 0, plan->n_cases) / 1e9, plan->memory_bytes / 1e9);
    if (plan->timed && !measures_own_memory(plan))
        RIDGE_TRY(measure_footprints(plan, err));
    if (plan->reference_first)
        RIDGE_TRY(run_reference(early, plan, err));
    for (size_t first = 0, end; first < plan->n_cases; first = end) {
        end = plan_group_end(plan, first);
        RIDGE_TRY(run_group(plan, early, first, end, err));
    }
    return RIDGE_OK;
}

ridge_status experiment_run(run_plan *plan, ridge_error *err)
{
    early_reference early = {0};
    ridge_status status = run_groups(plan, &early, err);
    task_baseline_free(early.baseline);
    return status;
}

ridge_status experiment_run_job(const run_job *job, bool timed, ridge_error *err)
{
    run_plan plan;
    ridge_status status = plan_open(&plan, job, timed, err);
    if (status == RIDGE_OK)
        status = experiment_run(&plan, err);
    plan_close(&plan);
    return status;
}
