#include "harness/tasks/marks.h"

#include "harness/tasks/data_table.h"
#include "harness/tasks/decisions.h"
#include "harness/tasks/intervals.h"
#include "harness/tasks/kind.h"
#include "kernels/core/common.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    bool wrong, reference_wrong, flipped;
} verdict;

typedef struct {
    const mark_set *set;
    verdict *verdicts; /* [items] */
    uint32_t *unit_of; /* [items] */
    size_t units;
    f1_figure *by_label;
    task_slice *slices;
} scorer;

void marks_add(mark_set *set, label_mark mark)
{
    if (!mark.truth && !mark.decided && !mark.reference)
        return;
    label_mark *marks = data_make_room(set->marks, &set->room, set->count + 1, sizeof *marks);
    set->exhausted |= !marks;
    if (marks) {
        set->marks = marks;
        marks[set->count++] = mark;
    }
}

static void judge(scorer *s)
{
    for (const label_mark *mark = s->set->marks; mark < s->set->marks + s->set->count; mark++) {
        verdict *item = &s->verdicts[mark->item];
        item->wrong |= mark->decided != mark->truth;
        item->reference_wrong |= mark->reference != mark->truth;
        item->flipped |= mark->decided != mark->reference;
    }
}

/* Translations of a text, or the sentences of an article, are not independent. */
static void find_units(scorer *s)
{
    const corpus *texts = s->set->texts;
    json_t *units = json_object();
    for (size_t i = 0; texts && texts->rows[0].origin && i < texts->count; i++) {
        const char *origin = texts->rows[i].origin;
        if (!json_object_get(units, origin))
            json_object_set_new_nocheck(units, origin, json_integer((json_int_t)json_object_size(units)));
        s->unit_of[i] = (uint32_t)json_integer_value(json_object_get(units, origin));
    }
    s->units = json_object_size(units);
    json_decref(units);
    if (s->units < CORPUS_FEWEST_ORIGINS)
        for (s->units = 0; s->units < s->set->items; s->units++)
            s->unit_of[s->units] = (uint32_t)s->units;
}

static task_metric f1_metric(const scorer *s, const char *name, size_t n, const f1_figure *figure)
{
    task_metric metric = {.name = name, .unit = "", .n = n, .score = figure->score};
    metric.has_delta = s->set->compared && !isnan(figure->delta.value);
    if (metric.has_delta)
        metric.delta = figure->delta;
    return metric;
}

static void add_f1(task_scores *scores, const scorer *s, const char *name, const f1_figure *figure)
{
    *task_add_metric(scores, name, "", 0, figure->score) = f1_metric(s, name, s->set->items, figure);
}

static void add_accuracy(task_scores *scores, const scorer *s)
{
    size_t right = 0, gained = 0, lost = 0;
    for (const verdict *item = s->verdicts; item < s->verdicts + s->set->items; item++) {
        right += !item->wrong;
        gained += !item->wrong && item->reference_wrong;
        lost += item->wrong && !item->reference_wrong;
    }
    task_metric *accuracy =
        task_add_metric(scores, "accuracy", "", s->set->items, interval_share(right, s->set->items));
    if (s->set->compared) {
        accuracy->has_delta = true;
        accuracy->delta = interval_paired_shares(gained, lost, s->set->items);
    }
}

static ridge_status add_agreement(task_scores *scores, const scorer *s, ridge_error *err)
{
    double *flips = calloc(2 * s->units, sizeof *flips);
    if (!flips)
        return ridge_out_of_memory(err);
    double *sizes = flips + s->units;
    size_t flipped = 0, items = s->set->items;
    for (size_t i = 0; i < items; i++) {
        flipped += s->verdicts[i].flipped;
        flips[s->unit_of[i]] += s->verdicts[i].flipped;
        sizes[s->unit_of[i]]++;
    }
    estimate share =
        s->units < items ? interval_clustered_share(flips, sizes, s->units) : interval_share(flipped, items);
    free(flips);
    decisions_add_agreement(scores, flipped, items, share);
    return RIDGE_OK;
}

static ridge_status add_metrics(task_scores *scores, scorer *s, ridge_error *err)
{
    const mark_set *set = s->set;
    f1_input input = {set->marks, set->count, set->labels, s->unit_of, s->units, set->seed};
    f1_figure macro, micro;
    RIDGE_TRY(f1_measure(&macro, &micro, set->task ? s->by_label : NULL, &input, err));
    add_f1(scores, s, set->kind == MARKS_ENTITIES ? "entity_f1" : "f1_macro",
           set->kind == MARKS_ENTITIES ? &micro : &macro);
    if (set->kind == MARKS_LABEL_SETS)
        add_f1(scores, s, "f1_micro", &micro);
    if (set->kind == MARKS_ONE_LABEL && s->units < set->items)
        add_f1(scores, s, "accuracy", &micro); /* the same figure, with an interval over the clusters */
    else if (set->kind != MARKS_ENTITIES)
        add_accuracy(scores, s);
    return set->compared ? add_agreement(scores, s, err) : RIDGE_OK;
}

/* marks has room for all of the set's. The units are no longer needed, and become the group's items. */
static ridge_status add_group(task_scores *scores, scorer *s, label_mark *marks, size_t group,
                              ridge_error *err)
{
    const mark_set *set = s->set;
    f1_input input = {.marks = marks, .labels = set->labels, .unit_of = s->unit_of, .seed = set->seed};
    size_t flipped = 0;
    for (size_t i = 0; i < set->items; i++) {
        if (set->texts->rows[i].group_index == group) {
            s->unit_of[i] = (uint32_t)input.units++;
            flipped += s->verdicts[i].flipped;
        }
    }
    for (size_t i = 0; i < set->count; i++)
        if (set->texts->rows[set->marks[i].item].group_index == group)
            marks[input.n_marks++] = set->marks[i];
    f1_figure macro, micro;
    RIDGE_TRY(f1_measure(&macro, &micro, NULL, &input, err));
    s->slices[scores->n_slices++] =
        (task_slice){.by = "group",
                     .name = set->texts->groups.names[group],
                     .metric = f1_metric(s, "group_f1_macro", input.units, &macro),
                     .has_flipped = set->compared,
                     .flipped = flipped};
    return RIDGE_OK;
}

static ridge_status add_slices(task_scores *scores, scorer *s, ridge_error *err)
{
    const mark_set *set = s->set;
    size_t groups = set->texts->groups.count;
    scores->slices = s->slices = task_keep(set->task, calloc(set->labels + groups, sizeof *s->slices));
    label_mark *marks = calloc(set->count + 1, sizeof *marks);
    ridge_status status = s->slices && marks ? RIDGE_OK : ridge_out_of_memory(err);
    for (size_t label = 0; label < set->labels && status == RIDGE_OK; label++) {
        const f1_figure *figure = &s->by_label[label];
        if (!isnan(figure->score.value))
            s->slices[scores->n_slices++] =
                (task_slice){.by = "class",
                             .name = set->names[label],
                             .metric = f1_metric(s, "class_f1", figure->support, figure)};
    }
    for (size_t group = 0; group < groups && status == RIDGE_OK; group++)
        status = add_group(scores, s, marks, group, err);
    free(marks);
    return status;
}

/* "positive", or "PER Ada Lovelace; LOC London": an item's marks that have the flag at that offset. */
static const char *describe(const mark_set *set, const label_mark *first, size_t flag)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return NULL;
    const char *before = "";
    for (const label_mark *mark = first; mark < set->marks + set->count && mark->item == first->item;
         mark++) {
        if (!*(const bool *)((const char *)mark + flag))
            continue;
        fprintf(stream, "%s%s", before, set->names[mark->label]);
        if (set->kind == MARKS_ENTITIES)
            fprintf(stream, " %.*s", (int)(mark->end - mark->begin),
                    set->texts->rows[mark->item].text + mark->begin);
        before = "; ";
    }
    bool written = fclose(stream) == 0;
    text = task_keep(set->task, text);
    return written ? text : NULL;
}

static ridge_status list_flips(task_scores *scores, const scorer *s, ridge_error *err)
{
    const mark_set *set = s->set;
    task_flip *flips = task_keep(set->task, calloc(set->items, sizeof *flips));
    if (!flips)
        return ridge_out_of_memory(err);
    scores->flips = flips;
    for (const label_mark *mark = set->marks; mark < set->marks + set->count; mark++) {
        if (!s->verdicts[mark->item].flipped || (mark > set->marks && mark[-1].item == mark->item))
            continue;
        task_flip flip = {.row = &set->texts->rows[mark->item],
                          .truth = describe(set, mark, offsetof(label_mark, truth)),
                          .reference = describe(set, mark, offsetof(label_mark, reference)),
                          .decided = describe(set, mark, offsetof(label_mark, decided))};
        if (!flip.truth || !flip.reference || !flip.decided)
            return ridge_out_of_memory(err);
        flips[scores->n_flips++] = flip;
    }
    return RIDGE_OK;
}

static ridge_status score(task_scores *scores, scorer *s, ridge_error *err)
{
    const quality_task *task = s->set->task;
    judge(s);
    find_units(s);
    RIDGE_TRY(add_metrics(scores, s, err));
    if (task)
        RIDGE_TRY(add_slices(scores, s, err));
    return task && task->options.list_flips ? list_flips(scores, s, err) : RIDGE_OK;
}

ridge_status marks_score(task_scores *scores, mark_set *set, ridge_error *err)
{
    scorer s = {.set = set,
                .verdicts = calloc(set->items, sizeof *s.verdicts),
                .unit_of = calloc(set->items, sizeof *s.unit_of),
                .by_label = calloc(set->labels, sizeof *s.by_label)};
    bool ready = s.verdicts && s.unit_of && s.by_label && !set->exhausted;
    ridge_status status = ready ? score(scores, &s, err) : ridge_out_of_memory(err);
    free(s.verdicts);
    free(s.unit_of);
    free(s.by_label);
    free(set->marks);
    set->marks = NULL;
    return status;
}
