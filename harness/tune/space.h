/* The settings that `ridge tune` chooses among, checked before any weights are loaded. */
#ifndef RIDGE_TUNE_SPACE_H
#define RIDGE_TUNE_SPACE_H

#include "harness/measure/crew.h"
#include "harness/tasks/task.h"
#include "harness/tune/search.h"

typedef struct {
    size_t workers, threads; /* threads of each worker */
    size_t batch;            /* 0 is the encoder's default */
} tune_schedule;

typedef struct {
    const char *name;
    ridge_source *source;
    bool decoder;
    quality_task *parts[PART_END]; /* whole */
    crew_config crew;              /* what all its settings share */
    size_t longest;                /* an encoder's longest input in either part, in tokens */
    tune_schedule schedules[SEARCH_MAX_SCHEDULES];
    size_t n_schedules;
} tune_model;

typedef struct {
    tune_model *model;
    model_subject *subject; /* shared by those that differ only in what follows */
    size_t chunk;           /* 0 cuts nothing */
    double agreement;       /* 0 without a cascade */
} tune_candidate;

/* The reference comes first among the models, and among the candidates. */
typedef struct {
    const run_job *job;
    engine_supply supply;
    char *reference_name;
    tune_model models[OPTION_MAX_MODELS + 1];
    model_subject subjects[SEARCH_MAX_CANDIDATES];
    tune_candidate candidates[SEARCH_MAX_CANDIDATES];
    size_t n_models, n_subjects, n_candidates;
    size_t units[PART_END];
    size_t n_gen; /* the last tokens of a decoder's input, which are timed a step each */
} tune_space;

/* `out` starts zeroed. Close it even on failure. Describes the task in the job's result. */
ridge_status space_open(tune_space *out, const run_job *job, ridge_error *err);
void space_close(tune_space *space);

/* The task on so many units of a part, or on all if that is 0, for a model and the reference. */
ridge_status space_open_task(quality_task **out, const tune_space *space, const tune_model *model,
                             search_part part, size_t units, ridge_error *err);

/* Lists the candidates of models that are open, and each model's schedules. */
ridge_status space_list_settings(tune_space *space, const ridge_recipe *reference, ridge_error *err);

search_problem space_problem(const tune_space *space, double max_drop, double deadline);
crew_config space_crew(const tune_space *space, search_setting setting);

#endif
