/* Python's pickles, as far as torch.save() uses them for a state dict. Nothing is executed or looked up: a
 * pickle becomes plain values, in which a call is only a record of a name and its arguments. A name other
 * than those of tensors, their storages and OrderedDict is refused. */
#ifndef RIDGE_IO_PICKLE_H
#define RIDGE_IO_PICKLE_H

#include <ridge/format.h>

#include <stdint.h>
#include <stdio.h>

typedef enum {
    RIDGE_PICKLE_NONE,
    RIDGE_PICKLE_OTHER,   /* a float, or an integer beyond 64 bits */
    RIDGE_PICKLE_INTEGER, /* or a bool */
    RIDGE_PICKLE_TEXT,
    RIDGE_PICKLE_LIST,    /* or a tuple */
    RIDGE_PICKLE_DICT,    /* items: keys and values in turn */
    RIDGE_PICKLE_GLOBAL,  /* a name that is allowed */
    RIDGE_PICKLE_STORAGE, /* items: "storage", a global, its key, its device, its elements and maybe a view */
    RIDGE_PICKLE_TENSOR,  /* items: a storage, an offset, a shape, strides, and more that do not matter */
} ridge_pickle_kind;

typedef struct {
    const char *name; /* with its module */
    enum {
        RIDGE_MAKES_DICT,
        RIDGE_MAKES_TENSOR,
        RIDGE_MAKES_PARAMETER,
        RIDGE_NAMES_STORAGE
    } use;
    /* Of a storage's elements. */
    const char *dtype;
    size_t size;
    const ridge_format *format;
} ridge_pickle_global;

/* Items are as the file has them, not checked against the comments above, and may form cycles. */
typedef struct ridge_pickle_value {
    ridge_pickle_kind kind;
    int64_t integer;
    char *text;
    const ridge_pickle_global *global;
    struct ridge_pickle_value **items;
    size_t count;
} ridge_pickle_value;

typedef struct {
    const ridge_pickle_value *root;
    ridge_pickle_value all; /* a list that owns every value */
} ridge_pickle;

/* Reads one pickle, and leaves the stream after it. Release it whether or not this succeeds. */
ridge_status ridge_pickle_read(ridge_pickle *out, FILE *stream, const char *path, ridge_error *err);
void ridge_pickle_release(ridge_pickle *pickle);

/* An item of that kind; NULL if the value is NULL, or has no such item. */
static inline const ridge_pickle_value *ridge_pickle_item(const ridge_pickle_value *value, size_t index,
                                                          ridge_pickle_kind kind)
{
    return value && index < value->count && value->items[index]->kind == kind ? value->items[index] : NULL;
}

#endif
