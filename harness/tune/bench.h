/* The search_bench that runs real models. */
#ifndef RIDGE_TUNE_BENCH_H
#define RIDGE_TUNE_BENCH_H

#include "harness/tune/space.h"

/* A model's task on some units of a part, with what the reference made of them. */
typedef struct {
    search_part part;
    size_t units;
    quality_task *task;
    task_baseline *baseline;
    task_metric reference;
} tune_exam;

/* The caller sets the space, and zeroes the rest. */
typedef struct {
    tune_space *space;
    const char *metric; /* NULL until something is scored */
    run_engine engines[SEARCH_MAX_SCHEDULES];
    size_t n_engines;
    tune_exam exams[OPTION_MAX_MODELS + 1];
} tune_bench;

search_bench bench_interface(tune_bench *bench);

/* Settles bench->metric, by scoring the reference on a few units, so that a wrong --metric fails early. */
ridge_status bench_find_metric(tune_bench *bench, ridge_error *err);

/* Describes the machine, and what has disturbed the timings. */
void bench_record(run_result *result, const tune_bench *bench);

/* Unloads the space's models too. */
void bench_close(tune_bench *bench);

/* A metric's delta as a drop: positive if it is worse, and for perplexity a share of the reference's. */
estimate bench_drop(const task_metric *metric);

/* The seconds that a setting takes over so many units, spread evenly over the search's part. The engine has
 * the schedule's threads, and the model is loaded. */
ridge_status bench_time_units(double *seconds, const tune_space *space, run_engine *engine,
                              search_setting setting, size_t units, ridge_error *err);

#endif
