/* GGUF files for tests. Any failure in here fails the test. */
#ifndef RIDGE_TESTS_GGUF_FILES_H
#define RIDGE_TESTS_GGUF_FILES_H

#include "models/io/gguf_write.h"
#include "tests/models/rig.h"
#include "tests/models/tiny.h"

/* Saves a model in a new folder, and returns the file's path. */
const char *files_save(const char *model, const char *recipe);

/* The notes that the last call gave, a line each. */
const char *files_notes(void);

/* The first model in one recipe must give the same bits as the second in another. */
void files_assert_same(const char *model, const char *recipe, const char *expected, const char *its_recipe);

/* Zero changes nothing. */
typedef struct {
    ridge_gguf_header keys; /* to add, and released */
    const char *drop;       /* the start of the names of keys and tensors to leave out */
    bool only_new_keys;
    size_t first, end; /* of the tensors to keep, in the order of their names; 0 for the last */
    struct {
        const char *name, *type;
        size_t rows, cols;
    } tensor; /* of zeros, to add */
} files_edit;

/* Writes an edited copy of a file at a path, or in a new folder if that is NULL. Returns the path. */
const char *files_copy(const char *to, const char *from, files_edit edit);

#endif
