/* An encoder's answer to one input, as a line of JSON. */
#ifndef RIDGE_REPORT_ANSWER_H
#define RIDGE_REPORT_ANSWER_H

#include <ridge/encoder.h>

#include <stdio.h>

typedef struct {
    const char *text; /* needed only for a tagger */
    const ridge_tokens *tokens;
    const ridge_encoder_answer *answer; /* its values are overwritten */
    const ridge_encoder_options *options;
} encoded_input;

/* Values that are not finite are refused. */
ridge_status answer_write(FILE *stream, const encoded_input *input, const ridge_tokenizer *tokenizer,
                          const ridge_model_info *info, ridge_error *err);

#endif
