/* An encoder's answer to one input, as a line of JSON. */
#ifndef RIDGE_REPORT_ANSWER_H
#define RIDGE_REPORT_ANSWER_H

#include <ridge/model.h>

#include <stdio.h>

typedef struct {
    const char *text;
    const ridge_tokens *tokens;
    float *rows; /* the model's outputs for it, which are overwritten */
} encoded_input;

ridge_status answer_write(FILE *stream, const encoded_input *input, const ridge_tokenizer *tokenizer,
                          const ridge_model_info *info, ridge_error *err);

#endif
