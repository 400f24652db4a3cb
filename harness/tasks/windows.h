/* A long text cut into windows of tokens, as llama.cpp or as Hugging Face's guide does it. */
#ifndef RIDGE_TASKS_WINDOWS_H
#define RIDGE_TASKS_WINDOWS_H

#include "harness/tasks/kind.h"

typedef struct {
    ridge_tokens tokens;
    bool strided;
    size_t length, stride; /* of a window, and from its start to the next one's */
    size_t count;          /* of the windows that are scored */
    const size_t *chosen;  /* which they are; borrowed from the task */
} windowed_text;

typedef struct {
    const int32_t *ids;
    size_t length;
    size_t scored; /* its last so many tokens; never the first */
} text_window;

/* Tokenizes and cuts the text by the task's options, and calls task_take(). The caller releases the tokens,
 * even after a failure. */
ridge_status windows_cut(windowed_text *out, quality_task *task, const data_text *text, ridge_error *err);

text_window windows_at(const windowed_text *text, size_t index);

#endif
