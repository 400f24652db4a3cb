/* Puts an experiment in order: memory, the reference, and then each group of cases that fits. */
#include "harness/measure/experiment.h"

#include "harness/measure/footprint.h"
#include "harness/measure/group.h"
#include "kernels/core/common.h"
#include "models/io/note.h"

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
    ridge_status status =
        group_load(&runner, &(case_group){.plan = plan, .stations = &own}, plan->reference, err);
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
    if (plan->timed && !plan_measures_own_memory(plan))
        RIDGE_TRY(measure_footprints(plan, err));
    if (plan->reference_first)
        RIDGE_TRY(run_reference(early, plan, err));
    for (size_t first = 0, end; first < plan->n_cases; first = end) {
        end = plan_group_end(plan, first);
        RIDGE_TRY(group_run(plan, early, first, end, err));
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
