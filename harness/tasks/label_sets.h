/* A file's cell as a set of a multi-label classifier's labels. */
#ifndef RIDGE_TASKS_LABEL_SETS_H
#define RIDGE_TASKS_LABEL_SETS_H

#include "harness/tasks/corpus.h"

/* Sets the flags, which start false, of the row's labels. They are names or positions with commas, semicolons
 * or bars between, perhaps written as a list in Python or JSON; or else a 0 or a 1 for each label. */
ridge_status label_set_read(bool *flags, const ridge_model_info *model, const corpus_row *row,
                            ridge_error *err);

#endif
