#include "harness/tune/bench.h"

#include "kernels/core/common.h"

#include <ridge/clock.h>

#include <string.h>
#include <strings.h>

#define MEMORY_SHARE 0.7 /* for weights; the rest is for sessions and scoring */
#define METRIC_UNITS 2

/* Finds or opens the engine with a schedule's threads, and pins the caller to it. */
static ridge_status enter_engine(run_engine **out, tune_bench *bench, const tune_schedule *schedule,
                                 ridge_error *err)
{
    engine_config config = engine_config_of(bench->space->job->options);
    config.threads = schedule->workers * schedule->threads;
    for (*out = bench->engines; *out < bench->engines + bench->n_engines; ++*out) {
        if ((*out)->config.threads == config.threads) {
            engine_enter(*out);
            return RIDGE_OK;
        }
    }
    if (bench->n_engines == RIDGE_COUNT(bench->engines))
        return ridge_fail(err, RIDGE_INVALID, "the lists make too many counts of threads; shorten them");
    if (bench->n_engines)
        engine_leave(bench->engines);
    RIDGE_TRY(engine_open(*out, &config, err));
    bench->n_engines++;
    return RIDGE_OK;
}

/* Models stay loaded while they fit. Then the last are dropped: those are also the last to be needed again.
 */
static void make_room(tune_space *space, const model_subject *wanted)
{
    double bytes = (double)wanted->weight_bytes;
    for (model_subject *other = space->subjects; other < space->subjects + space->n_subjects; other++) {
        if (other == wanted || !other->model)
            continue;
        if (bytes + (double)other->weight_bytes > MEMORY_SHARE * space->supply.memory_bytes)
            subject_unload(other);
        else
            bytes += (double)other->weight_bytes;
    }
}

/* Weights are always loaded, and so placed, by the engine of the first schedule. */
static ridge_status prepare(run_engine **engine, tune_bench *bench, search_setting setting, ridge_error *err)
{
    const tune_candidate *one = &bench->space->candidates[setting.candidate];
    if (!one->subject->model) {
        make_room(bench->space, one->subject);
        RIDGE_TRY(enter_engine(engine, bench, &one->model->schedules[0], err));
        RIDGE_TRY(subject_load(one->subject, (*engine)->ctx, bench->space->job->progress, err));
        RIDGE_TRY(engine_check(*engine, err));
    }
    return enter_engine(engine, bench, &one->model->schedules[setting.schedule], err);
}

static ridge_status time_setting(double *seconds, void *user, search_setting setting, size_t units,
                                 ridge_error *err)
{
    tune_bench *bench = user;
    const ridge_progress *progress = bench->space->job->progress;
    run_engine *engine;
    RIDGE_TRY(prepare(&engine, bench, setting, err));
    progress->update(progress->user, "timing", setting.candidate, bench->space->n_candidates);
    return bench_time_units(seconds, bench->space, engine, setting, units, err);
}

/* The runner borrows the config. */
static ridge_status make_runner(task_runner *out, crew_config *config, tune_bench *bench, size_t candidate,
                                ridge_error *err)
{
    const tune_candidate *one = &bench->space->candidates[candidate];
    search_setting setting = {candidate, 0};
    run_engine *engine;
    RIDGE_TRY(prepare(&engine, bench, setting, err));
    *config = space_crew(bench->space, setting);
    *out = (task_runner){.ctx = engine->ctx,
                         .model = one->subject->model,
                         .engine = engine,
                         .config = one->model->decoder ? NULL : config};
    return RIDGE_OK;
}

/* Of the scores, the one that is being kept. */
static ridge_status pick_metric(task_metric *out, tune_bench *bench, const task_scores *scores,
                                ridge_error *err)
{
    const char *name = bench->metric ? bench->metric : bench->space->job->options->metric;
    char known[256] = "";
    for (size_t i = 0; i < scores->n_metrics; i++) {
        *out = scores->metrics[i];
        if (!name || strcasecmp(name, out->name) == 0) {
            bench->metric = out->name;
            return RIDGE_OK;
        }
        ridge_list_append(known, sizeof known, out->name);
    }
    return ridge_fail(err, RIDGE_INVALID, "--metric: the task has no score '%s'; it has %s", name, known);
}

static void close_exam(tune_exam *exam)
{
    task_baseline_free(exam->baseline);
    task_free(exam->task);
    *exam = (tune_exam){0};
}

/* The whole part was accepted, so a sample that is refused, such as one with no entities, is too small. */
static ridge_status open_sample(quality_task **out, const tune_space *space, const tune_model *model,
                                search_part part, size_t units, ridge_error *err)
{
    for (;; units = ridge_min(2 * units, space->units[part])) {
        ridge_status status = space_open_task(out, space, model, part, units, err);
        if (status != RIDGE_INVALID || units >= space->units[part])
            return status;
    }
}

static ridge_status open_exam(tune_exam *exam, tune_bench *bench, const tune_model *model, search_part part,
                              size_t units, ridge_error *err)
{
    if (exam->units == units && exam->part == part)
        return RIDGE_OK;
    close_exam(exam);
    task_runner runner;
    crew_config config;
    task_scores scores;
    RIDGE_TRY(open_sample(&exam->task, bench->space, model, part, units, err));
    RIDGE_TRY(task_baseline_create(&exam->baseline, exam->task, err));
    RIDGE_TRY(make_runner(&runner, &config, bench, 0, err));
    RIDGE_TRY(task_baseline_record(&scores, exam->baseline, &runner, err));
    exam->part = part;
    exam->units = units;
    return pick_metric(&exam->reference, bench, &scores, err);
}

estimate bench_drop(const task_metric *metric)
{
    estimate delta = metric->delta;
    if (strcmp(metric->name, "perplexity") != 0)
        return (estimate){0 - delta.value, 0 - delta.high, 0 - delta.low};
    double base = metric->score.value - delta.value;
    return (estimate){delta.value / base, delta.low / base, delta.high / base};
}

static ridge_status score(search_quality *out, void *user, size_t candidate, search_part part, size_t units,
                          ridge_error *err)
{
    tune_bench *bench = user;
    const tune_model *model = bench->space->candidates[candidate].model;
    tune_exam *exam = &bench->exams[model - bench->space->models];
    RIDGE_TRY(open_exam(exam, bench, model, part, units, err));
    *out = (search_quality){.units = task_get_info(exam->task)->used, .score = exam->reference.score};
    if (candidate == 0)
        return RIDGE_OK;

    task_runner runner;
    crew_config config;
    task_scores scores;
    task_metric metric;
    RIDGE_TRY(make_runner(&runner, &config, bench, candidate, err));
    RIDGE_TRY(task_score_against(&scores, exam->baseline, &runner, 1, err));
    RIDGE_TRY(pick_metric(&metric, bench, &scores, err));
    if (!metric.has_delta)
        return ridge_fail(err, RIDGE_INVALID, "%s has no delta from the reference; choose another --metric",
                          metric.name);
    out->score = metric.score;
    out->drop = bench_drop(&metric);
    return RIDGE_OK;
}

ridge_status bench_find_metric(tune_bench *bench, ridge_error *err)
{
    return open_exam(bench->exams, bench, bench->space->models, PART_SEARCH,
                     ridge_min(METRIC_UNITS, bench->space->units[PART_SEARCH]), err);
}

static double now(void *user)
{
    (void)user;
    return ridge_now();
}

search_bench bench_interface(tune_bench *bench)
{
    return (search_bench){.user = bench, .now = now, .time = time_setting, .score = score};
}

void bench_record(run_result *result, const tune_bench *bench)
{
    /* The others' counters would take its work for a disturbance. */
    const run_engine *widest = bench->engines;
    for (size_t i = 1; i < bench->n_engines; i++)
        if (bench->engines[i].config.threads > widest->config.threads)
            widest = &bench->engines[i];
    engine_record(result, widest);
}

void bench_close(tune_bench *bench)
{
    for (size_t i = 0; i < RIDGE_COUNT(bench->exams); i++)
        close_exam(&bench->exams[i]);
    for (size_t i = 0; i < bench->space->n_subjects; i++)
        subject_unload(&bench->space->subjects[i]);
    for (size_t i = 0; i < bench->n_engines; i++)
        engine_close(&bench->engines[i]);
}
