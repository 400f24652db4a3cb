#include "harness/measure/plan.h"

#include "harness/measure/quality.h"
#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static ridge_status choose_recipes(recipe_list *out, const run_options *options, const ridge_model_info *info,
                                   ridge_error *err)
{
    *out = options->recipes;
    if (out->count)
        return RIDGE_OK;
    out->count = 1;
    if (info->quantized)
        return ridge_recipe_parse(&out->items[0], "stored", err);
    bool decoder = info->kind == RIDGE_MODEL_DECODER;
    out->count = 2;
    RIDGE_TRY(ridge_recipe_parse(&out->items[0], decoder ? "q8_0" : "f32", err));
    return ridge_recipe_parse(&out->items[1], decoder ? "q4_0" : "int8", err);
}

static void add_case(run_plan *plan, model_subject *subject, size_t threads, const work_shape *shape)
{
    json_t *about = subject_describe(subject, threads);
    if (plan->timed) {
        result_set_count(about, "n_prompt", shape->tokens[PHASE_PREFILL]);
        result_set_count(about, "n_gen", shape->tokens[PHASE_DECODE]);
        result_set_count(about, "n_depth", shape->depth);
        result_set_count(about, "batch", shape->batch);
        if (shape->shared)
            result_set_count(about, "shared_prefix", shape->shared);
    }
    result_set_count(about, "case", plan->n_cases);
    plan->cases[plan->n_cases++] =
        (plan_case){.subject = subject, .threads = threads, .shape = *shape, .about = about};
}

static ridge_status expand(run_plan *plan, const size_list *threads, const work_shape *shapes,
                           size_t n_shapes, ridge_error *err)
{
    const run_options *options = plan->job->options;
    recipe_list recipes;
    RIDGE_TRY(choose_recipes(&recipes, options, ridge_source_info(plan->source), err));
    size_t n_kernels = ridge_max(options->kernels.count, 1);
    size_t n_subjects = ridge_max(options->isas.count, 1) * n_kernels * recipes.count;
    size_t n_cases = n_subjects * threads->count * n_shapes;
    if (n_cases > PLAN_MAX_CASES)
        return ridge_fail(err, RIDGE_INVALID, "the lists make %zu combinations; the most is %d", n_cases,
                          PLAN_MAX_CASES);
    plan->subjects = calloc(n_subjects * threads->count + 1, sizeof *plan->subjects); /* and the reference */
    plan->cases = calloc(n_cases, sizeof *plan->cases);
    if (!plan->subjects || !plan->cases)
        return ridge_out_of_memory(err);

    for (size_t i = 0; i < n_subjects; i++) {
        size_t variants = i / recipes.count;
        model_subject *subject = &plan->subjects[plan->n_subjects++];
        *subject = (model_subject){.name = options->model,
                                   .source = plan->source,
                                   .recipe = recipes.items[i % recipes.count],
                                   .config = {.threads = size_list_max(threads),
                                              .no_cache = options->no_cache,
                                              .isa = options->isas.items[variants / n_kernels],
                                              .kernels = options->kernels.items[variants % n_kernels],
                                              .tuning = options->tuning,
                                              .numa = options->numa,
                                              .registry = options->registry}};
        for (size_t t = 0; t < threads->count; t++) {
            if (plan->load_by_threads && t > 0) {
                plan->subjects[plan->n_subjects++] = *subject;
                subject++;
            }
            if (plan->load_by_threads)
                subject->config.threads = threads->items[t];
            for (size_t s = 0; s < n_shapes; s++)
                add_case(plan, subject, threads->items[t], &shapes[s]);
        }
    }
    return RIDGE_OK;
}

/* Stands for a task's work in a survey. */
static work_shape scoring_shape(const ridge_source *source)
{
    return (work_shape){.tokens = {ridge_min(ridge_source_info(source)->context, 512)}, .batch = 1};
}

static ridge_status list_cases(run_plan *plan, ridge_error *err)
{
    size_list threads = plan->job->options->threads;
    engine_supply supply;
    RIDGE_TRY(engine_resources(&supply, plan->job->options->numa, err));
    plan->memory_bytes = supply.memory_bytes;
    plan->load_by_threads =
        plan->timed && (supply.numa == RIDGE_NUMA_SHARD || supply.numa == RIDGE_NUMA_INTERLEAVE);
    if (!threads.count)
        threads.items[threads.count++] = supply.threads;
    if (!plan->timed) {
        work_shape shape = scoring_shape(plan->source);
        return expand(plan, &threads, &shape, 1, err);
    }
    work_shape *shapes;
    size_t n_shapes;
    RIDGE_TRY(plan_shapes(&shapes, &n_shapes, plan->job, ridge_source_info(plan->source), err));
    ridge_status status = expand(plan, &threads, shapes, n_shapes, err);
    free(shapes);
    return status;
}

/* What scoring a model takes besides its weights: a session, a batch of logits, and any longer KV cache. */
static double scoring_bytes(const run_plan *plan, const model_subject *subject, const work_survey *survey)
{
    const ridge_model_info *info = ridge_source_info(subject->source);
    size_t surveyed = scoring_shape(subject->source).tokens[PHASE_PREFILL];
    size_t further = ridge_max(task_get_info(plan->task)->cached_tokens, surveyed) - surveyed;
    if (info->kind != RIDGE_MODEL_DECODER)
        further = 0;
    size_t floats =
        surveyed / 2 * info->output_width + further * 2 * info->layers * info->kv_heads * info->head_dim;
    return survey->session_bytes + (double)(floats * sizeof(float));
}

static ridge_status survey_scoring(run_plan *plan, model_subject *subject, json_t *record, ridge_error *err)
{
    work_shape shape = scoring_shape(subject->source);
    work_survey survey;
    RIDGE_TRY(subject_survey(&survey, record, subject, &shape, plan->job->result, err));
    plan->scoring_bytes = fmax(plan->scoring_bytes, scoring_bytes(plan, subject, &survey));
    return RIDGE_OK;
}

static ridge_status survey_task(run_plan *plan, ridge_error *err)
{
    model_subject *reference = plan->reference;
    if (!reference || plan->reference_source)
        RIDGE_TRY(survey_scoring(plan, plan->subjects, NULL, err));
    if (!reference)
        return RIDGE_OK;
    json_t *record = subject_describe(reference, reference->config.threads);
    json_object_set_new(plan->job->result->root, "reference", record);
    RIDGE_TRY(survey_scoring(plan, reference, record, err));
    ridge_error cause;
    if (subject_check_memory(reference, (double)reference->weight_bytes + plan->scoring_bytes,
                             plan->memory_bytes, &cause) != RIDGE_OK)
        return ridge_fail(err, RIDGE_NO_MEMORY, "%s; --reference names a smaller reference, such as @q8_0",
                          cause.message);
    return RIDGE_OK;
}

static ridge_status survey_cases(run_plan *plan, ridge_error *err)
{
    run_result *result = plan->job->result;
    json_t *records = json_array();
    json_object_set_new(result->root, "cases", records);
    for (size_t i = 0; i < plan->n_cases; i++) {
        plan_case *one = &plan->cases[i];
        json_t *record = json_copy(one->about);
        json_array_append_new(records, record);
        RIDGE_TRY(subject_survey(&one->survey, record, one->subject, &one->shape, result, err));
        run_plan alone = *plan;
        alone.reference_first = true;
        RIDGE_TRY(subject_check_memory(one->subject, plan_bytes(&alone, i, i + 1), plan->memory_bytes, err));
    }
    return RIDGE_OK;
}

static ridge_status record_hashes(const run_plan *plan, ridge_error *err)
{
    json_t *root = plan->job->result->root;
    char hex[65];
    RIDGE_TRY(ridge_source_hash(hex, plan->source, err));
    for (size_t i = 0; i < plan->n_cases; i++) {
        json_t *record = json_array_get(json_object_get(root, "cases"), i);
        result_set_text(record, "weights_sha256", hex);
        json_object_set_new(record, "random_weights",
                            json_boolean(ridge_source_info(plan->source)->random_weights));
    }
    if (plan->reference_source)
        RIDGE_TRY(ridge_source_hash(hex, plan->reference_source, err));
    if (plan->reference)
        result_set_text(json_object_get(root, "reference"), "weights_sha256", hex);
    return RIDGE_OK;
}

ridge_status plan_open(run_plan *out, const run_job *job, bool timed, ridge_error *err)
{
    const run_options *options = job->options;
    *out = (run_plan){
        .job = job, .timed = timed, .repetitions = options->repetitions ? options->repetitions : 5};
    RIDGE_TRY(quality_check_options(options, !timed, err));
    RIDGE_TRY(subject_open_source(&out->source, options->model, job, err));
    RIDGE_TRY(list_cases(out, err));
    RIDGE_TRY(calibrate_subjects(&out->calibration, out->subjects, out->n_subjects, job, err));
    if (options->task) {
        RIDGE_TRY(quality_open(out, err));
        RIDGE_TRY(survey_task(out, err));
    }
    RIDGE_TRY(survey_cases(out, err));
    result_set_count(job->result->root, "seed", options->seed);
    return record_hashes(out, err);
}

void plan_close(run_plan *plan)
{
    task_free(plan->task);
    for (size_t i = 0; i < plan->n_cases; i++)
        json_decref(plan->cases[i].about);
    free(plan->cases);
    free(plan->subjects);
    ridge_calibration_free(plan->calibration);
    ridge_source_free(plan->source);
    ridge_source_free(plan->reference_source);
    free(plan->reference_name);
    *plan = (run_plan){0};
}

double plan_bytes(const run_plan *plan, size_t first, size_t end)
{
    double weights = 0;
    double timing = 0;
    double scoring = 0;
    const model_subject *reference = plan->reference_first ? NULL : plan->reference;
    for (size_t i = first; i < end; i++) {
        const plan_case *one = &plan->cases[i];
        timing += one->survey.session_bytes;
        if (i > first && one->subject == one[-1].subject)
            continue;
        weights += (double)one->subject->weight_bytes;
        scoring += plan->scoring_bytes;
        if (one->subject == reference)
            reference = NULL;
    }
    /* The sessions that were timed are gone by the time that the reference is loaded. */
    if (reference)
        scoring += (double)reference->weight_bytes + plan->scoring_bytes;
    return weights + fmax(timing, scoring);
}

size_t plan_group_end(const run_plan *plan, size_t first)
{
    size_t end = first + 1;
    bool apart = plan->reference_first && !plan->timed; /* then company gains nothing */
    while (end < plan->n_cases &&
           plan_bytes(plan, first, end + 1) <= PLAN_MEMORY_SHARE * plan->memory_bytes &&
           !(apart && plan->cases[end].subject != plan->cases[first].subject))
        end++;
    return end;
}
