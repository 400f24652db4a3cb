/* Named entities, from a token classifier. The outcomes are a tag for each word. */
#include "harness/tasks/entities.h"
#include "harness/tasks/kind.h"
#include "harness/tasks/labels.h"
#include "kernels/core/common.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_TYPES = 1024
};

typedef struct {
    corpus texts;
    size_t *starts; /* each sentence's first word, and then the number of words */
    word_tag *truth;
    word_tag *meanings[TASK_MAX_SIDES]; /* of each model's outputs */
    char *types[MAX_TYPES];             /* the model's come first */
    size_t n_types;
} ner_state;

static ridge_status read_tag(word_tag *out, ner_state *state, const char *name, ridge_error *err)
{
    const char *type;
    *out = (word_tag){.place = tag_split(&type, name)};
    if (!out->place)
        return RIDGE_OK;
    while (out->type < state->n_types && strcasecmp(state->types[out->type], type) != 0)
        out->type++;
    if (out->type < state->n_types)
        return RIDGE_OK;
    if (state->n_types == MAX_TYPES)
        return ridge_fail(err, RIDGE_INVALID,
                          "%s: more than %d types of entity; the tag is a line's last field",
                          state->texts.path, MAX_TYPES);
    state->types[state->n_types] = strdup(type);
    return state->types[state->n_types++] ? RIDGE_OK : ridge_out_of_memory(err);
}

static ridge_status read_meanings(ner_state *state, const quality_task *task, size_t side, ridge_error *err)
{
    const ridge_model_info *info = task->sides[side].subject.info;
    state->meanings[side] = calloc(info->output_width, sizeof(word_tag));
    if (!state->meanings[side])
        return ridge_out_of_memory(err);
    for (size_t i = 0; i < info->output_width; i++)
        RIDGE_TRY(read_tag(&state->meanings[side][i], state, info->labels[i], err));
    return RIDGE_OK;
}

static ridge_status read_truth(ner_state *state, ridge_error *err)
{
    const corpus *texts = &state->texts;
    state->starts = calloc(texts->count + 1, sizeof *state->starts);
    for (size_t i = 0; state->starts && i < texts->count; i++)
        state->starts[i + 1] = state->starts[i] + count_words(texts->rows[i].text);
    state->truth = state->starts ? calloc(state->starts[texts->count] + 1, sizeof *state->truth) : NULL;
    ridge_status status = state->truth ? RIDGE_OK : ridge_out_of_memory(err);
    for (size_t i = 0, word = 0; i < texts->count && status == RIDGE_OK; i++) {
        char *tags = strdup(texts->rows[i].label);
        status = tags ? RIDGE_OK : ridge_out_of_memory(err);
        for (char *rest = tags; rest && status == RIDGE_OK;)
            status = read_tag(&state->truth[word++], state, strsep(&rest, " "), err);
        free(tags);
    }
    return status;
}

/* The model has the first `known` types. */
static ridge_status check_types(const ner_state *state, quality_task *task, size_t known, ridge_error *err)
{
    bool used[MAX_TYPES] = {false}, shared = false;
    for (size_t i = 0; i < state->starts[state->texts.count]; i++)
        used[state->truth[i].type] |= state->truth[i].place != 0;
    char ours[200] = "", others[200] = "";
    for (size_t type = 0; type < state->n_types; type++) {
        shared |= used[type] && type < known;
        if (type < known || used[type])
            ridge_list_append(type < known ? ours : others, sizeof ours, state->types[type]);
    }
    if (!shared && !*others)
        return ridge_fail(err, RIDGE_INVALID, "%s: the sentences that are used have no entities", task->path);
    if (!shared)
        return ridge_fail(err, RIDGE_INVALID, "%s has entities of the types %s, and %s finds %s", task->path,
                          others, task->options.model.name, ours);
    if (*others)
        task_note(&task->notes, "the model has no tags for %s, so it misses all such entities", others);
    return RIDGE_OK;
}

static ridge_status prepare(quality_task *task, const data_text *text, ridge_error *err)
{
    (void)text;
    ner_state *state = task->state;
    RIDGE_TRY(task_read_corpus(&state->texts, task, CORPUS_TAGGED, err));
    RIDGE_TRY(read_meanings(state, task, 0, err));
    size_t known = state->n_types;
    if (task->n_sides > 1)
        RIDGE_TRY(read_meanings(state, task, 1, err));
    RIDGE_TRY(read_truth(state, err));
    RIDGE_TRY(check_types(state, task, known, err));
    task->info.unit = "sentences";
    task->outcome_bytes = state->starts[state->texts.count] * sizeof(word_tag);
    for (size_t side = 0; side < task->n_sides; side++)
        RIDGE_TRY(encoding_prepare(&task->sides[side], task, &state->texts, err));
    return RIDGE_OK;
}

/* A word takes the tag of its first token. One that the tokenizer drops is outside any entity. */
static void tag_words(const task_run *run, size_t row, const ridge_encoder_answer *answer)
{
    const ner_state *state = run->task->state;
    const task_side *side = &run->task->sides[run->side];
    const ridge_tokens *tokens = side->inputs.inputs[row].text;
    const char *text = state->texts.rows[row].text;
    size_t width = side->subject.info->output_width, token = 0, end = 0;
    word_tag *tags = run->outcomes;
    for (size_t word = state->starts[row]; word < state->starts[row + 1]; word++) {
        while (end > 0 && token < tokens->count && tokens->spans[token].end <= end)
            token++;
        end += 1 + strcspn(text + end + 1, " ");
        if (token < tokens->count && tokens->spans[token].begin < end)
            tags[word] = state->meanings[run->side][labels_best(answer->values + token * width, width)];
    }
}

static ridge_status tag_sentences(task_run *run, size_t step, ridge_error *err)
{
    (void)step;
    return encoding_run(run, tag_words, err);
}

static ridge_status summarize(task_scores *scores, const quality_task *task, const void *outcomes,
                              const void *reference, ridge_error *err)
{
    const ner_state *state = task->state;
    const word_tag *decided = outcomes, *theirs = reference ? reference : outcomes;
    mark_set set = {.kind = MARKS_ENTITIES,
                    .items = state->texts.count,
                    .labels = state->n_types,
                    .compared = reference != NULL,
                    .seed = task->options.seed,
                    .task = task,
                    .texts = &state->texts,
                    .names = (const char *const *)state->types};
    for (size_t i = 0; i < set.items; i++) {
        size_t start = state->starts[i];
        entities_mark(&set, i, state->texts.rows[i].text, state->truth + start, decided + start,
                      theirs + start);
    }
    return marks_score(scores, &set, err);
}

static void release(void *memory)
{
    ner_state *state = memory;
    for (size_t i = 0; i < state->n_types; i++)
        free(state->types[i]);
    for (size_t side = 0; side < TASK_MAX_SIDES; side++)
        free(state->meanings[side]);
    free(state->starts);
    free(state->truth);
    corpus_release(&state->texts);
}

const task_protocol ner_protocol = {
    .model_kinds = 1U << RIDGE_MODEL_TAGGER,
    .takes = TAKES_CORPUS | TAKES_FLIPPED,
    .state_bytes = sizeof(ner_state),
    .prepare = prepare,
    .run = tag_sentences,
    .summarize = summarize,
    .release = release,
};

const task_kind task_ner = {
    .name = "ner",
    .summary = "entity F1 on the CoNLL file in --data",
    .protocol = &ner_protocol,
};
