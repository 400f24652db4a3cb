#include "harness/tasks/examples.h"

#include "harness/tasks/label_sets.h"
#include "harness/tasks/labels.h"
#include "harness/tasks/prompt.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>

enum {
    LABEL_LIST = 400
};

/* Columns that are chosen by number would make a header of any row. */
static ridge_status check_header(const example_set *state, ridge_error *err)
{
    const corpus *texts = &state->texts;
    uint32_t label;
    if (texts->header_label && label_find(&label, &state->infos[0], texts->header_label))
        return ridge_fail(err, RIDGE_INVALID,
                          "%s, line %zu: the header holds a label; pass --no-header if this row is data",
                          texts->path, texts->header_line);
    return RIDGE_OK;
}

/* A named data set's classes, as the labels of a model. */
static ridge_model_info classes_of(const corpus *texts)
{
    return (ridge_model_info){.labels = texts->labels.names, .output_width = texts->labels.count};
}

/* Sets the infos. A decoder's labels are the data set's, or those of a classifier that it is compared with.
 */
static ridge_status choose_labels(example_set *state, quality_task *task, ridge_error *err)
{
    const task_options *options = &task->options;
    const ridge_model_info *known = NULL;
    bool any_decoder = false;
    for (size_t side = 0; side < task->n_sides; side++) {
        state->infos[side] = *task->sides[side].subject.info;
        if (state->infos[side].kind == RIDGE_MODEL_DECODER)
            any_decoder = true;
        else
            known = &state->infos[side];
    }
    if (!any_decoder && (options->template || options->label_words))
        return ridge_fail(err, RIDGE_INVALID,
                          "--template and --label-words are for a decoder, and %s is not one",
                          options->model.name);
    if (!any_decoder)
        return RIDGE_OK;

    ridge_model_info classes;
    if (task->kind->corpus) {
        classes = classes_of(&state->texts);
        known = &classes;
    }
    RIDGE_TRY(prompt_choose(task, err));
    label_words *words = &state->words;
    RIDGE_TRY(options->label_words ? label_words_parse(words, options->label_words, known, err)
                                   : label_words_collect(words, known, &state->texts, err));
    task->info.label_words = words->description;
    for (ridge_model_info *info = state->infos; info < state->infos + task->n_sides; info++) {
        if (info->kind == RIDGE_MODEL_DECODER) {
            info->labels = (const char *const *)words->names;
            info->output_width = words->count;
        }
    }
    return RIDGE_OK;
}

/* One's own file speaks of the model's labels. */
static ridge_status read_labels(example_set *state, quality_task *task, ridge_error *err)
{
    char known[LABEL_LIST];
    labels_describe(known, sizeof known, &state->infos[0]);
    bool by_position = false;
    for (size_t i = 0; i < state->count; i++) {
        const char *cell = state->texts.rows[i].label;
        label_match match = label_find(&state->truth[i], &state->infos[0], cell);
        if (match == LABEL_UNKNOWN)
            return ridge_fail(err, RIDGE_INVALID, "%s, line %zu: unknown label '%.*s'; the model's are %s",
                              task->path, state->texts.rows[i].line, text_excerpt(cell), cell, known);
        by_position |= match == LABEL_BY_POSITION;
    }
    if (by_position)
        task_note(&task->notes, "labels that are numbers were read as %s", known);
    return RIDGE_OK;
}

/* A named data set numbers its own classes, which a model may have in another order. */
static ridge_status read_classes(example_set *state, quality_task *task, ridge_error *err)
{
    const task_subject *model = &(task_subject){task->options.model.name, &state->infos[0]};
    ridge_model_info data = classes_of(&state->texts);
    char wanted[LABEL_LIST], known[LABEL_LIST];
    labels_describe(wanted, sizeof wanted, &data);
    labels_describe(known, sizeof known, model->info);

    uint32_t *labels = calloc(data.output_width + 1, sizeof *labels);
    if (!labels)
        return ridge_out_of_memory(err);
    label_match match = labels_align(labels, model->info, data.labels, data.output_width);
    for (size_t i = 0; i < state->count && match != LABEL_UNKNOWN; i++)
        state->truth[i] = labels[state->texts.rows[i].label_index];
    free(labels);
    if (match == LABEL_UNKNOWN)
        return ridge_fail(err, RIDGE_INVALID,
                          "the task %s has the labels %s, but %s has %s; if they mean the same, use --task "
                          "classify --data FILE, or see 'ridge fit'",
                          task->kind->name, wanted, model->name, known);
    if (match == LABEL_BY_POSITION)
        task_note(&task->notes, "the model's labels have no names, and were taken to be %s", wanted);
    return RIDGE_OK;
}

static ridge_status read_truth(example_set *state, quality_task *task, ridge_error *err)
{
    task->outcome_bytes = state->count * sizeof *state->truth;
    state->truth = calloc(state->count, sizeof *state->truth);
    if (!state->truth)
        return ridge_out_of_memory(err);
    return task->kind->corpus ? read_classes(state, task, err) : read_labels(state, task, err);
}

static ridge_status read_sets(example_set *state, quality_task *task, ridge_error *err)
{
    size_t width = state->infos[0].output_width;
    task->outcome_bytes = state->count * width * sizeof *state->true_sets;
    state->true_sets = calloc(state->count, width * sizeof *state->true_sets);
    if (!state->true_sets)
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < state->count; i++)
        RIDGE_TRY(label_set_read(state->true_sets + i * width, &state->infos[0], &state->texts.rows[i], err));
    return RIDGE_OK;
}

static ridge_status align_outputs(example_set *state, quality_task *task, size_t side, ridge_error *err)
{
    const task_subject *subject = &task->sides[side].subject;
    const ridge_model_info *info = &state->infos[side], *model = &state->infos[0];
    if (info->regression || (info->output_width < 2 && !info->multi_label))
        return ridge_fail(err, RIDGE_UNSUPPORTED,
                          "the task %s needs labels, and %s gives a score; see the task similarity",
                          task->kind->name, subject->name);
    if (info->multi_label != model->multi_label || (info->multi_label && task->kind->corpus))
        return ridge_fail(err, RIDGE_UNSUPPORTED, "%s has one label for each text, and %s gives several",
                          task->kind->corpus ? task->kind->name
                                             : task->sides[info->multi_label ? 0 : side].subject.name,
                          info->multi_label ? subject->name : task->options.model.name);
    uint32_t *labels = state->labels[side] = calloc(info->output_width, sizeof *labels);
    if (!labels)
        return ridge_out_of_memory(err);
    label_match match = labels_align(labels, model, info->labels, info->output_width);
    if (match == LABEL_UNKNOWN || info->output_width != model->output_width) {
        char theirs[LABEL_LIST], ours[LABEL_LIST];
        labels_describe(theirs, sizeof theirs, info);
        labels_describe(ours, sizeof ours, model);
        return ridge_fail(err, RIDGE_INVALID, "the reference %s has other labels (%s) than the model (%s)",
                          subject->name, theirs, ours);
    }
    if (match == LABEL_BY_POSITION)
        task_note(&task->notes, "the reference's labels were matched with the model's by position");
    return RIDGE_OK;
}

/* Only where each item is one plain sequence. */
static ridge_status wrap_items(example_set *state, const task_side *side, ridge_error *err)
{
    if (!side->inputs.count || side->inputs.too_long || side->inputs.inputs[0].pair)
        return RIDGE_OK;
    state->sequences = calloc(state->count, sizeof *state->sequences);
    if (!state->sequences)
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < state->count; i++) {
        const ridge_tokens *text = side->inputs.inputs[i].text;
        RIDGE_TRY(ridge_tokens_wrap(&state->sequences[i], NULL, side->tokenizer,
                                    &(ridge_token_slice){text, 0, text->count}, 1, err));
        RIDGE_TRY(task_check_tokens(&state->sequences[i], &side->subject, err));
    }
    return RIDGE_OK;
}

static ridge_status prompt_items(example_set *state, quality_task *task, ridge_error *err)
{
    if (state->texts.rows[0].pair)
        return ridge_fail(err, RIDGE_UNSUPPORTED, "%s has pairs of texts, and a decoder's prompt takes one",
                          task->path);
    for (size_t i = 0; i < state->count; i++) {
        question_text text = {.context = state->texts.rows[i].text,
                              .continuations = (const char *const *)state->words.words,
                              .count = state->words.count,
                              .line = state->texts.rows[i].line};
        RIDGE_TRY(prompt_add(state->prompts, task, text, err));
    }
    return RIDGE_OK;
}

ridge_status examples_prepare(quality_task *task, const data_text *text, ridge_error *err)
{
    (void)text;
    example_set *state = task->state;
    RIDGE_TRY(task_read_corpus(&state->texts, task,
                               task->options.model.info->multi_label ? CORPUS_LABEL_SETS : CORPUS_LABELLED,
                               err));
    RIDGE_TRY(choose_labels(state, task, err));
    for (size_t side = 0; side < task->n_sides; side++)
        RIDGE_TRY(align_outputs(state, task, side, err));
    RIDGE_TRY(check_header(state, err));
    state->count = state->texts.count;
    RIDGE_TRY(state->infos[0].multi_label ? read_sets(state, task, err) : read_truth(state, task, err));
    for (size_t side = 0; side < task->n_sides; side++)
        if (state->infos[side].kind != RIDGE_MODEL_DECODER)
            RIDGE_TRY(encoding_prepare(&task->sides[side], task, &state->texts, err));
    RIDGE_TRY(wrap_items(state, &task->sides[0], err));
    return state->words.count ? prompt_items(state, task, err) : RIDGE_OK;
}

void examples_release(void *memory)
{
    example_set *state = memory;
    for (size_t side = 0; side < TASK_MAX_SIDES; side++)
        free(state->labels[side]);
    for (size_t i = 0; state->sequences && i < state->count; i++)
        ridge_tokens_release(&state->sequences[i]);
    free(state->sequences);
    questions_release(state->prompts);
    label_words_release(&state->words);
    free(state->truth);
    free(state->true_sets);
    corpus_release(&state->texts);
}
