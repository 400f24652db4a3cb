/* Rows are put in order of group and label, at random within each, and taken at even steps. So every group
 * and label has its share, to within a row. */
#include "harness/tasks/rows.h"

#include "kernels/core/common.h"
#include "kernels/core/random.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    row_traits traits;
    size_t index;
    size_t leader; /* the first row of its origin */
    uint64_t lot;
    bool dropped;
} candidate;

typedef struct {
    candidate *rows;
    size_t count;
} row_list;

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int by_index(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static int by_origin(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    int order = compare_texts(a->traits.origin, b->traits.origin);
    return order ? order : by_index(a, b);
}

static int by_stratum(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    int order = compare_texts(a->traits.group, b->traits.group);
    if (!order)
        order = compare_texts(a->traits.label, b->traits.label);
    return order ? order : (a->lot > b->lot) - (a->lot < b->lot);
}

static void shuffle_strata(row_list *list, uint64_t seed)
{
    for (candidate *row = list->rows; row < list->rows + list->count; row++)
        row->lot = ridge_random_at(seed, row->index);
    qsort(list->rows, list->count, sizeof *list->rows, by_stratum);
}

static void remove_dropped(row_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!list->rows[i].dropped)
            list->rows[kept++] = list->rows[i];
    list->count = kept;
}

static ridge_status refuse_group(const row_list *list, const char *name, size_t length, ridge_error *err)
{
    enum {
        SHOWN = 16
    };
    const char *seen[SHOWN];
    size_t n_seen = 0;
    char names[320] = "";
    for (size_t i = 0; i < list->count && n_seen < SHOWN; i++) {
        const char *group = list->rows[i].traits.group;
        size_t at = 0;
        while (at < n_seen && strcmp(seen[at], group) != 0)
            at++;
        if (at == n_seen)
            ridge_list_append(names, sizeof names, seen[n_seen++] = group);
    }
    return ridge_fail(err, RIDGE_INVALID, "--subset: no row is in the group '%.*s'; the groups %s %s",
                      (int)ridge_min(length, 60), name, n_seen < SHOWN ? "are" : "include", names);
}

static ridge_status keep_subset(row_list *list, const char *subset, ridge_error *err)
{
    if (!list->rows[0].traits.group)
        return ridge_fail(err, RIDGE_INVALID,
                          "--subset chooses groups, and the data has none; --group-by names their column");
    for (size_t i = 0; i < list->count; i++)
        list->rows[i].dropped = true;
    for (const char *name = subset; name;) {
        name += strspn(name, " ");
        size_t length = strcspn(name, ","), matches = 0;
        for (candidate *row = list->rows; row < list->rows + list->count; row++) {
            if (strncasecmp(row->traits.group, name, length) == 0 && !row->traits.group[length]) {
                row->dropped = false;
                matches++;
            }
        }
        if (!matches)
            return refuse_group(list, name, length, err);
        name = name[length] ? name + length + 1 : NULL;
    }
    remove_dropped(list);
    return RIDGE_OK;
}

/* Whether the step from position to the next passes a whole number. */
static bool is_taken(size_t position, double share, uint64_t seed)
{
    double start = (double)(ridge_random_next(&(ridge_random){~seed}) >> 44) / (1 << 20);
    return floor(start + (double)(position + 1) * share) > floor(start + (double)position * share);
}

static ridge_status keep_part(row_list *list, size_t available, const row_choice *choice, ridge_error *err)
{
    bool *second = calloc(available, sizeof *second);
    if (!second)
        return ridge_out_of_memory(err);
    candidate *rows = list->rows;
    qsort(rows, list->count, sizeof *rows, by_origin);
    for (size_t i = 0; i < list->count; i++) {
        const char *origin = rows[i].traits.origin;
        bool follows = i > 0 && origin && compare_texts(origin, rows[i - 1].traits.origin) == 0;
        rows[i].leader = follows ? rows[i - 1].leader : rows[i].index;
    }
    shuffle_strata(list, choice->seed);
    double share = choice->second_share > 0 ? choice->second_share : 0.5;
    for (size_t i = 0, leaders = 0; i < list->count; i++)
        if (rows[i].leader == rows[i].index)
            second[rows[i].index] = is_taken(leaders++, share, choice->seed);
    for (size_t i = 0; i < list->count; i++)
        rows[i].dropped = second[rows[i].leader] != (choice->part == ROWS_SECOND_PART);
    free(second);
    remove_dropped(list);
    return list->count ? RIDGE_OK : ridge_fail(err, RIDGE_INVALID, "the data is too small to split in two");
}

static void keep_sample(row_list *list, size_t wanted, uint64_t seed)
{
    shuffle_strata(list, seed + 1);
    assert(list->count > 0);
    uint64_t position = ridge_random_next(&(ridge_random){seed}) % list->count;
    for (size_t i = 0; i < list->count; i++) {
        position += wanted;
        list->rows[i].dropped = position < list->count;
        position %= list->count;
    }
    remove_dropped(list);
}

static ridge_status narrow(row_list *list, const row_choice *choice, ridge_error *err)
{
    size_t available = list->count;
    if (choice->subset)
        RIDGE_TRY(keep_subset(list, choice->subset, err));
    if (choice->part != ROWS_WHOLE)
        RIDGE_TRY(keep_part(list, available, choice, err));
    if (choice->sample && choice->sample < list->count)
        keep_sample(list, choice->sample, choice->seed);
    qsort(list->rows, list->count, sizeof *list->rows, by_index);
    if (choice->limit)
        list->count = ridge_min(list->count, choice->limit);
    return RIDGE_OK;
}

ridge_status rows_choose(size_t **chosen, size_t *count, const row_traits *traits, size_t available,
                         const row_choice *choice, ridge_error *err)
{
    *chosen = NULL;
    if (available == 0)
        return ridge_fail(err, RIDGE_INVALID, "the data has no rows");
    *chosen = calloc(available, sizeof **chosen);
    row_list list = {calloc(available, sizeof *list.rows), available};
    if (!*chosen || !list.rows) {
        free(list.rows);
        return ridge_out_of_memory(err);
    }
    for (size_t i = 0; i < available; i++)
        list.rows[i] = (candidate){.traits = traits ? traits[i] : (row_traits){0}, .index = i};
    ridge_status status = narrow(&list, choice, err);
    *count = list.count;
    for (size_t i = 0; i < list.count; i++)
        (*chosen)[i] = list.rows[i].index;
    free(list.rows);
    return status;
}
