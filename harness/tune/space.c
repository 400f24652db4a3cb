#include "harness/tune/space.h"

#include "harness/measure/quality.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_N_GEN 32

static task_subject subject_of(const tune_model *model)
{
    return (task_subject){model->name, ridge_source_info(model->source)};
}

ridge_status space_open_task(quality_task **out, const tune_space *space, const tune_model *model,
                             search_part part, size_t units, ridge_error *err)
{
    task_options options = quality_task_options(space->job);
    options.model = subject_of(model);
    if (model != space->models)
        options.reference = subject_of(space->models);
    options.chunked = true;
    options.part = part == PART_SEARCH ? ROWS_FIRST_PART : ROWS_SECOND_PART;
    if (units)
        *(options.limit ? &options.limit : &options.sample) = units;
    return task_open(out, &options, err);
}

static size_t longest_input(const quality_task *task)
{
    size_t count, longest = 0;
    const ridge_encoder_input *inputs = task_inputs(&count, task);
    for (size_t i = 0; i < count; i++) {
        const ridge_tokens *pair = inputs[i].pair;
        longest = ridge_max(longest, inputs[i].text->count + (pair ? pair->count : 0) +
                                         ridge_tokenizer_special_count(task_tokenizer(task), pair ? 2 : 1));
    }
    return longest;
}

/* A model that is named twice is opened once. */
static ridge_status add_model(tune_space *space, const char *name, ridge_error *err)
{
    for (size_t i = 0; i < space->n_models; i++)
        if (strcmp(space->models[i].name, name) == 0)
            return RIDGE_OK;
    tune_model *model = &space->models[space->n_models++];
    model->name = name;
    RIDGE_TRY(subject_open_source(&model->source, name, space->job, err));
    model->decoder = ridge_source_info(model->source)->kind == RIDGE_MODEL_DECODER;
    for (search_part part = 0; part < PART_END; part++) {
        RIDGE_TRY(space_open_task(&model->parts[part], space, model, part, 0, err));
        model->longest = ridge_max(model->longest, longest_input(model->parts[part]));
        const task_info *info = task_get_info(model->parts[part]);
        for (size_t i = 0; part == PART_SEARCH && i < info->n_notes; i++)
            result_warn(space->job->result, "%s", info->notes[i]);
    }
    run_options shared = *space->job->options;
    shared.agreements = (real_list){0};
    return model->decoder ? RIDGE_OK : crew_config_of(&model->crew, &shared, model->source, err);
}

static ridge_status add_reference(ridge_recipe *recipe, tune_space *space, ridge_error *err)
{
    const run_options *options = space->job->options;
    const char *text = options->reference ? options->reference : "";
    size_t length;
    const char *named = subject_split_name(&length, text);
    space->reference_name = length ? strndup(text, length) : strdup(options->model);
    if (!space->reference_name)
        return ridge_out_of_memory(err);
    RIDGE_TRY(add_model(space, space->reference_name, err));
    if (ridge_source_info(space->models[0].source)->quantized && !options->reference)
        result_warn(space->job->result,
                    "%s is quantized, so drops leave out what that cost; name the original with --reference",
                    options->model);
    return ridge_recipe_parse(recipe, named ? named : subject_plain_recipe(space->models[0].source), err);
}

/* Decoders are timed as they generate, unless they stand in for a classifier. */
static ridge_status fit_to_kinds(tune_space *space, ridge_error *err)
{
    const run_options *options = space->job->options;
    size_t decoders = 0;
    for (size_t i = 0; i < space->n_models; i++)
        decoders += space->models[i].decoder;
    if (decoders == space->n_models && options->workers.count + options->batch.count + options->chunks.count)
        return ridge_fail(err, RIDGE_INVALID,
                          "%s is a decoder; --workers, --batch and --chunk are for encoders", options->model);
    if (!decoders && options->n_gen.count)
        return ridge_fail(err, RIDGE_INVALID, "%s is an encoder, and -n is for decoders", options->model);
    bool classifies = decoders < space->n_models || task_get_info(space->models[0].parts[0])->label_words;
    space->n_gen = options->n_gen.count ? options->n_gen.items[0] : classifies ? 0 : DEFAULT_N_GEN;
    return RIDGE_OK;
}

ridge_status space_open(tune_space *out, const run_job *job, ridge_error *err)
{
    const run_options *options = job->options;
    out->job = job;
    ridge_recipe reference;
    RIDGE_TRY(engine_resources(&out->supply, options->numa, err));
    RIDGE_TRY(add_reference(&reference, out, err));
    for (size_t i = 0; i < options->n_models; i++)
        RIDGE_TRY(add_model(out, options->models[i], err));
    RIDGE_TRY(fit_to_kinds(out, err));
    for (search_part part = 0; part < PART_END; part++)
        out->units[part] = task_get_info(out->models[0].parts[part])->used;
    task_info whole = *task_get_info(out->models[0].parts[PART_SEARCH]);
    whole.used += out->units[PART_HELD_OUT];
    quality_record_task(job->result, &whole);
    return space_list_settings(out, &reference, err);
}

void space_close(tune_space *space)
{
    for (tune_model *model = space->models; model < space->models + space->n_models; model++) {
        for (search_part part = 0; part < PART_END; part++)
            task_free(model->parts[part]);
        ridge_source_free(model->source);
    }
    free(space->reference_name);
}
